#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "beam/receiver.hpp"

namespace tidemark::python::beam {

/// The arguments of `process` that differ from one element to the next.
enum class Parameter : std::uint8_t { element, timestamp, window, pane };

using Parameters = std::vector<std::pair<std::size_t, Parameter>>;

/// Calls a plain DoFn's `process`, and passes on its plain outputs. Beam's own invoker would make several
/// objects for each, which takes longer than most DoFns do. It needs the interpreter's lock.
class Invoker final : public Receiver {
 public:
  /// `operation` is a `tidemark.beam._invoking.DirectOperation`, which has Beam do all else.
  Invoker(nb::handle operation, Parameters parameters, Receivers receivers);

  /// Sets all the arguments. Those at the places of the parameters are ignored.
  void bind(nb::tuple arguments, nb::dict keywords);

  void receive(nb::handle value, const WindowedAs& as) override;

 private:
  [[nodiscard]] nb::object argument(Parameter parameter, nb::handle value, const WindowedAs& as);
  [[nodiscard]] nb::object call(nb::handle value, const WindowedAs& as);
  [[nodiscard]] std::int64_t micros_of(nb::handle timestamp) const;
  void handle_outputs(nb::handle outputs, nb::handle value, const WindowedAs& as);

  nb::object process_;
  nb::object enter_scope_;
  nb::object exit_scope_;
  nb::object handle_in_beam_;
  nb::object reraise_;
  bool is_global_;
  Parameters parameters_;
  Receivers receivers_;
  Converter converter_;

  nb::tuple bound_;
  nb::dict keywords_;
  std::vector<PyObject*> arguments_;  ///< Those of `bound_`, and of `varying_` in their places.
  std::vector<nb::object> varying_;

  nb::module_ beam_ = nb::module_::import_("tidemark.beam._invoking");
  nb::object tagged_type_ = beam_.attr("TaggedOutput");
  nb::object timestamped_type_ = beam_.attr("TimestampedValue");
  nb::object windowed_type_ = beam_.attr("WindowedValue");
  nb::object value_name_ = interned("value");
  nb::object timestamp_name_ = interned("timestamp");
  nb::object precision_name_ = interned("_precision");
  nb::object seconds_name_ = interned("_seconds");
  nb::object subseconds_name_ = interned("_subseconds");
};

}  // namespace tidemark::python::beam
