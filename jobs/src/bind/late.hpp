#pragma once

#include <string>

#include "bind/context.hpp"

namespace tidemark::jobs {

/// Asks for all that a step's late records need, so that another run can read them from `address`.
[[nodiscard]] plan::WriteLate::Output bind_late_output(std::string address, Binding& input,
                                                       BindContext& records);

}  // namespace tidemark::jobs
