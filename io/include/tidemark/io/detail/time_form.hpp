#pragma once

#include <cstdint>

namespace tidemark::io::detail {

/// What a column keeps of a time. All but an instant are read off the clock of a zone.
enum class TimeForm : std::uint8_t { instant, local, date, time_of_day, time_of_day_with_offset };

}  // namespace tidemark::io::detail
