#pragma once

#include "objects.hpp"

namespace tidemark::python::beam {

/// Gives Python the parts of which it builds a stage: receivers, invokers and outlets.
void bind_harness(nb::module_& module);

}  // namespace tidemark::python::beam
