#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "tidemark/detail/steps.hpp"
#include "tidemark/summary.hpp"

// Hooks for a layer that builds pipelines, and knows more about their dropped records than the engine can.

namespace tidemark::detail {

/// A function that is given the item of a chunk that a late element came from, and a column whose last value
/// is that element's `Late`, which it may change. Stages call it from several threads at once.
using LateCompleter = std::function<void(const ChunkBase& chunk, std::size_t item, Column& late)>;

/// Has `complete` called for each element from `source` that goes to the late output of `stage`. Fields that
/// only a late element needs are then decoded only for late elements.
void complete_late(Port stage, Port source, LateCompleter complete);

/// Counts each element in the second output of a stateless step as one that the step found bad. Such an
/// element is a `BadRecord`. If it has no bytes, it is given the place and the bytes of the record that it
/// came from.
void count_rejects_as_bad(Port output);

/// Leaves a sink that the user did not ask for out of the outline and the live status, with the steps that
/// lead only to it. `input` is the stream that it writes.
void unlist_sink(Port input, const std::string& name);

/// Throws `TooManyDrops` if a step's final counts exceed `RunOptions::max_dropped`.
void check_drops_of_steps(const RunSummary& summary, double limit);

/// Checks each step in the same way, and then the job as a whole.
void check_drops(const RunSummary& summary, double limit);

}  // namespace tidemark::detail
