#include "beam/inlet.hpp"

#include <chrono>

namespace tidemark::python::beam {
namespace {

nb::object decoded_value(const DatumView& datum, const nb::object& decode) {
  if (const auto* bytes = std::get_if<std::string_view>(&datum)) return decode(bytes_to_python(*bytes));
  if (const auto* whole = std::get_if<std::int64_t>(&datum)) return nb::int_(*whole);
  return nb::float_(std::get<double>(datum));
}

}  // namespace

void feed(std::string_view inputs, const Decoding& decoding, const Receivers& receivers, Outlets& outlets) {
  Unpacker unpacker{inputs};
  while (const auto input = unpacker.next()) {
    nb::object element = decoded_value(input->value, decoding.value);
    if (!decoding.key.is_none()) element = nb::make_tuple(decoding.key(bytes_to_python(input->key)), element);
    const std::chrono::microseconds time = time_for_python(input->stamp).time_since_epoch();
    send(receivers, element,
         {.micros = time.count(), .window = input->stamp.window, .pane = input->stamp.pane});
    outlets.end_input();
  }
}

}  // namespace tidemark::python::beam
