#pragma once

#include <boost/describe/class.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "objects.hpp"
#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"

// An element of a Beam pipeline, while the engine has it. It is bytes that Beam's coders have written, and
// never an object of Python's, so it can be hashed, stored and spilled without the interpreter's lock.

namespace tidemark::python::beam {

/// Values that are encoded one after another: a group, or a side input.
struct EncodedValues {
  std::string bytes;
};
BOOST_DESCRIBE_STRUCT(EncodedValues, (), (bytes))

using SideInput = std::shared_ptr<const EncodedValues>;

}  // namespace tidemark::python::beam

template <>
struct tidemark::Codec<tidemark::python::beam::SideInput> {
  using Values = python::beam::EncodedValues;
  static void encode(const python::beam::SideInput& side, Encoder& out) { tidemark::encode(*side, out); }
  static python::beam::SideInput decode(Decoder& in) {
    return std::make_shared<const Values>(tidemark::decode<Values>(in));
  }
};

namespace tidemark::python::beam {

/// An encoded value, or a plain number on its way to or from a combiner that can compute with it.
using Datum = std::variant<std::string, std::int64_t, double>;

/// The time and the window that an element is to have, while it passes a step that cannot give it those.
struct Placement {
  Timestamp time;
  Timestamp window_start;
  Timestamp window_end;
};
BOOST_DESCRIBE_STRUCT(Placement, (), (time, window_start, window_end))

struct BeamElement {
  std::string key;  ///< Empty unless it is on its way to or from a keyed step.
  Datum value;
  std::size_t outlet = 0;  ///< Which output of its stage it is for.
  std::vector<SideInput> sides;
  std::optional<Placement> placement;
};
BOOST_DESCRIBE_STRUCT(BeamElement, (), (key, value, outlet, sides, placement))

[[nodiscard]] inline std::string_view key_of(const BeamElement& element) { return element.key; }

[[nodiscard]] inline Placement placement_of(const Stamp& stamp) {
  return {stamp.time, stamp.window.start, stamp.window.end};
}

/// The pane of a window that reaches beyond the global one may have a time that Python cannot hold.
[[nodiscard]] inline Timestamp time_for_python(const Stamp& stamp) {
  return std::min(stamp.time, end_of_global_window);
}

// The rest needs the interpreter's lock. Times are milliseconds, the global window is `None` and any other
// `(start, end)`, and a pane is `None` or `(is_first, is_last, timing, index, nonspeculative_index)`.

[[nodiscard]] inline nb::bytes bytes_to_python(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

/// Valid for as long as the object is.
[[nodiscard]] std::string_view view_of(nb::handle bytes);
[[nodiscard]] inline std::string bytes_from(nb::handle bytes) { return std::string(view_of(bytes)); }

[[nodiscard]] inline Timestamp time_from(nb::handle time) {
  return Timestamp{Duration{nb::cast<std::int64_t>(time)}};
}

[[nodiscard]] nb::object datum_to_python(const Datum& datum);
[[nodiscard]] nb::object window_to_python(const Window& window);
[[nodiscard]] nb::object pane_to_python(const Pane& pane);
[[nodiscard]] nb::object sides_to_python(const std::vector<SideInput>& sides);

/// `(key, value, time, window, pane, sides)`
[[nodiscard]] nb::tuple input_to_python(const BeamElement& element, const Stamp& stamp);

[[nodiscard]] Window window_from(nb::handle window);
[[nodiscard]] Pane pane_from(nb::handle pane);

}  // namespace tidemark::python::beam
