#pragma once

#include "objects.hpp"

// Each adds its part to the module `tidemark._native`.

namespace tidemark::python {

void bind_beam(nb::module_& native);
void bind_documents(nb::module_& module);
void bind_errors();
void bind_input_queues(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_tables(nb::module_& module);

}  // namespace tidemark::python
