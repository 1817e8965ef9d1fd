#include "beam/receiver.hpp"

namespace tidemark::python::beam {

nb::object Converter::window_of(const WindowedAs& as) {
  if (as.window_object.is_valid()) return nb::borrow(as.window_object);
  if (!made_window_.object.is_valid() || made_window_.converted != as.window)
    made_window_ = {window_from_(window_to_python(as.window)), as.window};
  return made_window_.object;
}

nb::object Converter::pane_info_of(const WindowedAs& as) {
  if (!made_pane_.object.is_valid() || made_pane_.converted != as.pane)
    made_pane_ = {functions_.attr("pane_info_from")(pane_to_python(as.pane)), as.pane};
  return made_pane_.object;
}

nb::object Converter::windowed(nb::handle value, const WindowedAs& as) {
  return create_(value, as.micros, nb::make_tuple(window_of(as)), pane_info_of(as));
}

void Converter::deliver(nb::handle windowed, Receiver& receiver) {
  if (const nb::object pane = nb::getattr(windowed, pane_name_); !pane.is(read_pane_.object))
    read_pane_ = {pane, pane_from(functions_.attr("pane_of")(pane))};
  const nb::object value = nb::getattr(windowed, value_name_);
  const auto micros = nb::cast<std::int64_t>(nb::getattr(windowed, time_name_));
  const nb::object windows = nb::getattr(windowed, windows_name_);
  for (const nb::handle window : windows) {
    if (!window.is(read_window_.object))
      read_window_ = {nb::borrow(window), window_from(functions_.attr("ends_of")(window))};
    receiver.receive(value, {micros, read_window_.converted, read_pane_.converted, window});
  }
}

}  // namespace tidemark::python::beam
