#include "beam/harness.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "beam/inlet.hpp"
#include "beam/invoker.hpp"
#include "beam/outlets.hpp"

namespace tidemark::python::beam {

void bind_harness(nb::module_& module) {
  nb::enum_<Parameter>(module, "Parameter")
      .value("element", Parameter::element)
      .value("timestamp", Parameter::timestamp)
      .value("window", Parameter::window)
      .value("pane", Parameter::pane);
  const nb::class_<Receiver> receiver(module, "Receiver");
  nb::class_<ToOperations>(module, "ToOperations", receiver).def(nb::init<nb::object>());
  nb::class_<Invoker>(module, "Invoker", receiver)
      .def(nb::init<nb::handle, Parameters, Receivers>())
      .def("bind", &Invoker::bind);
  nb::class_<FromOperation>(module, "FromOperation")
      .def(nb::init<std::shared_ptr<Receiver>>())
      .def("process", &FromOperation::process);

  const auto add = [](Outlets& outlets, nb::object key, nb::object value, bool leaves_numbers,
                      std::optional<Arithmetic> lifted) {
    return outlets.add({std::move(key), std::move(value), leaves_numbers}, lifted);
  };
  nb::class_<Outlets>(module, "Outlets")
      .def(nb::init<>())
      .def("add", add, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def("take", &Outlets::take);

  const auto feed_inputs = [](nb::handle inputs, nb::object key, nb::object value, const Receivers& receivers,
                              Outlets& outlets) {
    feed(view_of(inputs), {std::move(key), std::move(value)}, receivers, outlets);
  };
  module.def("feed", feed_inputs, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace tidemark::python::beam
