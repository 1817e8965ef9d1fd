#pragma once

#include <memory>

#include "bind/binding.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {

/// What a program's function makes of the rows of `input`. It is given all their fields, and only its results
/// can tell which they have. `function` must outlive the binding.
[[nodiscard]] std::unique_ptr<Binding> results_of(const UserFunction& function,
                                                  std::unique_ptr<Binding> input, const StepNames& names);

}  // namespace tidemark::jobs
