#pragma once

#include "objects.hpp"
#include "tidemark/windows.hpp"

// Each takes a tuple of a name and its arguments, which `tidemark.beam._windowing` makes.

namespace tidemark::python::beam {

/// `("sliding", size, period, offset)`. The windows `("custom", name)` only stand in for those that a DoFn is
/// about to assign.
[[nodiscard]] Windows windows_from(const nb::tuple& windows);

/// `("repeat", ("count", 3))`
[[nodiscard]] Trigger trigger_from(const nb::tuple& trigger);

}  // namespace tidemark::python::beam
