#include "beam/packing.hpp"

#include <bit>
#include <string>

namespace tidemark::python::beam {
namespace {

enum class Packed : std::uint8_t { end_of_input, bytes, whole_number, real_number };

void put_time(Timestamp time, Encoder& out) { out.put_signed(time.time_since_epoch().count()); }
Timestamp get_time(Decoder& in) { return Timestamp{Duration{in.get_signed()}}; }

void put_window_and_pane(const Stamp& stamp, Encoder& out) {
  put_time(stamp.window.start, out);
  put_time(stamp.window.end, out);
  detail::put_zigzag(stamp.pane.index, out);
  detail::put_zigzag(stamp.pane.non_speculative_index, out);
  out.put_byte(static_cast<std::uint8_t>(stamp.pane.timing));
  out.put_byte(stamp.pane.first ? 1 : 0);
  out.put_byte(stamp.pane.last ? 1 : 0);
}

void get_window_and_pane(Decoder& in, Stamp& stamp) {
  stamp.window.start = get_time(in);
  stamp.window.end = get_time(in);
  stamp.pane.index = detail::get_zigzag(in);
  stamp.pane.non_speculative_index = detail::get_zigzag(in);
  stamp.pane.timing = static_cast<Timing>(in.get_byte());
  stamp.pane.first = in.get_byte() != 0;
  stamp.pane.last = in.get_byte() != 0;
}

}  // namespace

PackedElement PackedElement::of(const BeamElement& element, const Stamp& stamp) {
  const auto view = [](const auto& value) { return DatumView{value}; };
  return {element.key, std::visit(view, element.value), element.outlet, stamp};
}

BeamElement PackedElement::copy() const {
  BeamElement element{.key = std::string(key), .outlet = outlet};
  if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    element.value.emplace<std::string>(*bytes);
  } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    element.value = *whole;
  } else {
    element.value = std::get<double>(value);
  }
  return element;
}

void Packer::add(const PackedElement& element) {
  const auto begin = [&](Packed kind) { packed_.put_byte(static_cast<std::uint8_t>(kind)); };
  if (const auto* bytes = std::get_if<std::string_view>(&element.value)) {
    begin(Packed::bytes);
    packed_.put_blob(*bytes);
  } else if (const auto* whole = std::get_if<std::int64_t>(&element.value)) {
    begin(Packed::whole_number);
    detail::put_zigzag(*whole, packed_);
  } else {
    // The codec of a double would lose the sign of a zero.
    begin(Packed::real_number);
    packed_.put_unsigned(std::bit_cast<std::uint64_t>(std::get<double>(element.value)));
  }
  packed_.put_count(element.outlet);
  packed_.put_blob(element.key);
  put_time(element.stamp.time, packed_);
  const bool is_plain = element.stamp.window.is_global() && element.stamp.pane == Pane{};
  packed_.put_byte(is_plain ? 0 : 1);
  if (!is_plain) put_window_and_pane(element.stamp, packed_);
}

void Packer::end_input() { packed_.put_byte(static_cast<std::uint8_t>(Packed::end_of_input)); }

std::optional<PackedElement> Unpacker::next() {
  if (packed_.at_end()) return std::nullopt;
  PackedElement element;
  switch (static_cast<Packed>(packed_.get_byte())) {
    case Packed::end_of_input: return std::nullopt;
    case Packed::bytes: element.value = packed_.get_blob(); break;
    case Packed::whole_number: element.value = detail::get_zigzag(packed_); break;
    case Packed::real_number: element.value = std::bit_cast<double>(packed_.get_unsigned()); break;
  }
  element.outlet = packed_.get_count();
  element.key = packed_.get_blob();
  element.stamp.time = get_time(packed_);
  if (packed_.get_byte() != 0) get_window_and_pane(packed_, element.stamp);
  return element;
}

}  // namespace tidemark::python::beam
