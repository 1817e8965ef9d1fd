#pragma once

#include <optional>
#include <string>

#include "beam/arithmetic.hpp"
#include "beam/element.hpp"
#include "tidemark/stream.hpp"

// Beam's primitives as steps of the engine. Those that take an object call it in Python, a bundle at a time;
// `tidemark.beam` has their other halves.

namespace tidemark::python::beam {

using BeamStream = Stream<BeamElement>;

/// Fused DoFns. `stage.process(pieces)` takes an `(inputs, sides)` for each piece of a bundle, and returns
/// the outputs. Inputs and outputs are packed as packing.hpp says.
[[nodiscard]] BeamStream process(const BeamStream& input, const std::string& name, nb::object stage,
                                 const Bundling& bundling, bool is_batch);

/// A DoFn with state and timers. `stage.process(cells)` takes a `(state, calls)` for each key and window, and
/// returns a `(state, results)` for each. A call is `(timer, input)`, and its result `(outputs, timers)`.
[[nodiscard]] BeamStream process_with_state(const BeamStream& input, const std::string& name,
                                            nb::object stage, const Bundling& bundling, bool is_batch);

/// Adds to each element's `sides` all that `side` has in that element's window.
[[nodiscard]] BeamStream with_side_input(const BeamStream& input, const BeamStream& side);

[[nodiscard]] BeamStream group_by_key(const BeamStream& input, const std::string& name);

/// Lets sessions that have been grouped merge again, as they do in Python's SDK.
[[nodiscard]] BeamStream reopen_sessions(const BeamStream& input, Duration gap, bool is_batch);

/// `combiner.fold(partial)` returns an encoded accumulator, and `combiner.extract(partials)` encoded results.
/// A partial is `(accumulators, values)`, and an accumulator is encoded or else `(number, count)`.
[[nodiscard]] BeamStream combine_per_key(const BeamStream& input, const std::string& name,
                                         nb::object combiner, std::optional<Arithmetic> arithmetic,
                                         const Bundling& bundling);

}  // namespace tidemark::python::beam
