#include "beam/invoker.hpp"

#include <cstdlib>

namespace tidemark::python::beam {
namespace {

bool is_a(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

std::int64_t whole_number_of(nb::handle number) {
  const std::int64_t whole = PyLong_AsLongLong(number.ptr());
  if (whole == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return whole;
}

/// It can be iterated, but a DoFn that returns it seldom means that.
bool is_suspect(nb::handle outputs) {
  return nb::isinstance<nb::str>(outputs) || nb::isinstance<nb::bytes>(outputs) ||
         nb::isinstance<nb::dict>(outputs);
}

}  // namespace

Invoker::Invoker(nb::handle operation, Parameters parameters, Receivers receivers)
    : process_(operation.attr("function")),
      enter_scope_(operation.attr("scoped_process_state").attr("__enter__")),
      exit_scope_(operation.attr("scoped_process_state").attr("__exit__")),
      handle_in_beam_(operation.attr("handler").attr("handle_process_outputs")),
      reraise_(operation.attr("reraise")),
      is_global_(nb::cast<bool>(operation.attr("is_global"))),
      parameters_(std::move(parameters)),
      receivers_(std::move(receivers)) {}

void Invoker::bind(nb::tuple arguments, nb::dict keywords) {
  bound_ = std::move(arguments);
  keywords_ = std::move(keywords);
  arguments_.clear();
  for (const nb::handle each : bound_) arguments_.push_back(each.ptr());
}

void Invoker::receive(nb::handle value, const WindowedAs& as) {
  // The scope tells a metric which step it belongs to.
  enter_scope_();
  const auto leave = [&] { exit_scope_(nb::none(), nb::none(), nb::none()); };
  try {
    handle_outputs(call(value, as), value, as);
  } catch (const nb::python_error& error) {
    leave();
    reraise_(error.value());
    throw;
  }
  leave();
}

nb::object Invoker::argument(Parameter parameter, nb::handle value, const WindowedAs& as) {
  switch (parameter) {
    case Parameter::timestamp: return nb::getattr(converter_.windowed(value, as), timestamp_name_);
    case Parameter::window: return converter_.window_of(as);
    case Parameter::pane: return converter_.pane_info_of(as);
    case Parameter::element: break;
  }
  return nb::borrow(value);
}

nb::object Invoker::call(nb::handle value, const WindowedAs& as) {
  for (const auto& [place, parameter] : parameters_)
    arguments_.at(place) = varying_.emplace_back(argument(parameter, value, as)).ptr();
  PyObject* const keywords = keywords_.empty() ? nullptr : keywords_.ptr();
  nb::object outputs =
      checked(PyObject_VectorcallDict(process_.ptr(), arguments_.data(), arguments_.size(), keywords));
  varying_.clear();
  return outputs;
}

/// Beam's property `micros` is written in Python, so the usual precision goes without it.
std::int64_t Invoker::micros_of(nb::handle timestamp) const {
  constexpr std::int64_t per_second = 1'000'000;
  if (whole_number_of(nb::getattr(timestamp, precision_name_)) == 6) {
    const std::int64_t seconds = whole_number_of(nb::getattr(timestamp, seconds_name_));
    if (std::abs(seconds / per_second) < per_second)
      return (seconds * per_second) + whole_number_of(nb::getattr(timestamp, subseconds_name_));
  }
  return whole_number_of(timestamp.attr("micros"));
}

void Invoker::handle_outputs(nb::handle outputs, nb::handle value, const WindowedAs& as) {
  if (outputs.is_none()) return;
  if (is_suspect(outputs)) {
    handle_in_beam_(converter_.windowed(value, as), outputs);
    return;
  }
  for (const nb::handle output : outputs) {
    const bool is_timestamped = is_a(output, timestamped_type_);
    if (is_timestamped && is_global_) {
      const std::int64_t micros = micros_of(nb::getattr(output, timestamp_name_));
      send(receivers_, nb::getattr(output, value_name_), {.micros = micros});
    } else if (is_timestamped || is_a(output, tagged_type_) || is_a(output, windowed_type_)) {
      handle_in_beam_(converter_.windowed(value, as), nb::make_tuple(output));
    } else {
      send(receivers_, output, as);
    }
  }
}

}  // namespace tidemark::python::beam
