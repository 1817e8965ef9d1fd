#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "tidemark/time.hpp"

namespace tidemark::io::detail {

/// A date and time of day as written, and its offset from UTC if it states one.
struct WrittenTime {
  Duration local{};  ///< Since 1970-01-01 00:00 on the writer's calendar.
  std::optional<std::chrono::minutes> offset;
};

/// Reads an ISO 8601 date with or without a time, and its cousins: a space for `T`, slashes in the date, no
/// seconds, a space before the offset, `UTC` for `Z`. Nothing if there is no such date or time.
[[nodiscard]] std::optional<WrittenTime> parse_iso(std::string_view text);

/// Reads `Z`, `UTC`, `GMT`, `+05`, `+0530` or `+05:30`.
[[nodiscard]] std::optional<std::chrono::minutes> parse_offset(std::string_view text);

}  // namespace tidemark::io::detail
