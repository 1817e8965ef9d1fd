#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/parquet_library.hpp"

namespace tidemark::python {
namespace {

std::string prefix_for_parquet() {
  const nb::gil_scoped_acquire lock;
  try {
    return nb::cast<std::string>(nb::module_::import_("tidemark._parquet").attr("prepare")());
  } catch (const nb::python_error& error) {
    throw Error(nb::str(error.value()).c_str());
  }
}

void bind_all(nb::module_& module) {
  // A run that is stuck in a user's code at exit is left behind on purpose.
  nb::set_leak_warnings(false);
  io::detail::speak_of_flags();
  io::detail::parquet::find_module_with(prefix_for_parquet);
  module.attr("version") = TIDEMARK_VERSION;
  bind_errors();
  bind_documents(module);
  bind_input_queues(module);
  bind_tables(module);
  bind_jobs(module);
  bind_beam(module);
}

}  // namespace
}  // namespace tidemark::python

NB_MODULE(_native, module) { tidemark::python::bind_all(module); }  // NOLINT: the macro is nanobind's.
