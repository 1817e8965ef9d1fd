#pragma once

#include <string>

#include "functions/expression.hpp"

namespace tidemark::jobs {

/// The midnight in `zone` that began each time's day.
[[nodiscard]] Expression start_of_day(const Expression& times, const std::string& zone);

}  // namespace tidemark::jobs
