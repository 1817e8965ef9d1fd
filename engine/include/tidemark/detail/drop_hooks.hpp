#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "tidemark/detail/steps.hpp"

// For a layer that builds pipelines, and knows more of their drops than the engine can.

namespace tidemark::detail {

/// Is given the item of a chunk that a late element came from, and a column whose last value is that
/// element's `Late`, which it may change. Stages call it from several threads at once.
using LateCompleter = std::function<void(const ChunkBase& chunk, std::size_t item, Column& late)>;

/// Has `complete` called for each element from `source` that goes to the late output of `stage`. So what only
/// a late element needs is decoded only for those.
void complete_late(Port stage, Port source, LateCompleter complete);

/// Counts each element in the second output of a stateless step as one that the step found bad. That is
/// a `BadRecord`, and if it has no bytes it is given the place and the bytes of the record that it came from.
void count_rejects_as_bad(Port output);

/// Leaves a sink that the user did not ask for out of the outline and the live status, with the steps that
/// lead only to it. `input` is the stream that it writes.
void unlist_sink(Port input, const std::string& name);

}  // namespace tidemark::detail
