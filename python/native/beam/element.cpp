#include "beam/element.hpp"

#include <nanobind/stl/shared_ptr.h>

namespace tidemark::python::beam {
namespace {

std::int64_t milliseconds_of(Timestamp time) { return time.time_since_epoch().count(); }

}  // namespace

std::string_view view_of(nb::handle bytes) {
  const auto checked_bytes = nb::cast<nb::bytes>(bytes);
  return {checked_bytes.c_str(), checked_bytes.size()};
}

nb::object datum_to_python(const Datum& datum) {
  if (const auto* bytes = std::get_if<std::string>(&datum)) return bytes_to_python(*bytes);
  if (const auto* whole = std::get_if<std::int64_t>(&datum)) return nb::int_(*whole);
  return nb::float_(std::get<double>(datum));
}

nb::object window_to_python(const Window& window) {
  if (window.is_global()) return nb::none();
  return nb::make_tuple(milliseconds_of(window.start), milliseconds_of(window.end));
}

// Beam numbers the timings as `Timing` does.
nb::object pane_to_python(const Pane& pane) {
  if (pane.timing == Timing::unknown) return nb::none();
  return nb::make_tuple(pane.first, pane.last, static_cast<int>(pane.timing), pane.index,
                        pane.non_speculative_index);
}

nb::object sides_to_python(const std::vector<SideInput>& sides) {
  if (sides.empty()) return nb::none();
  nb::list all;
  for (const SideInput& side : sides) all.append(side);
  return all;
}

nb::tuple input_to_python(const BeamElement& element, const Stamp& stamp) {
  return nb::make_tuple(bytes_to_python(element.key), datum_to_python(element.value),
                        milliseconds_of(time_for_python(stamp)), window_to_python(stamp.window),
                        pane_to_python(stamp.pane), sides_to_python(element.sides));
}

Window window_from(nb::handle window) {
  if (window.is_none()) return {};
  const auto ends = nb::cast<nb::tuple>(window);
  return {time_from(ends[0]), time_from(ends[1])};
}

Pane pane_from(nb::handle pane) {
  if (pane.is_none()) return {};
  const auto parts = nb::cast<nb::tuple>(pane);
  return {.index = nb::cast<std::int64_t>(parts[3]),
          .non_speculative_index = nb::cast<std::int64_t>(parts[4]),
          .timing = static_cast<Timing>(nb::cast<int>(parts[2])),
          .first = nb::cast<bool>(parts[0]),
          .last = nb::cast<bool>(parts[1])};
}

}  // namespace tidemark::python::beam
