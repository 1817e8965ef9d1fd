#pragma once

#include <set>
#include <string>
#include <string_view>

#include "checkpoint/manifest.hpp"
#include "graph/graph.hpp"

namespace tidemark::detail {

/// Finds a step by name, or returns null.
[[nodiscard]] const Node* node_named(const Graph& graph, const std::string& name);

/// The node's aggregator if the node is a grouping that may change between runs, and otherwise null.
[[nodiscard]] Revisable* revisable_of(const Node& node);
[[nodiscard]] StoredStages stored_stages(const Manifest& manifest);

/// Throws the `StateMismatch` for an objection.
[[noreturn]] void refuse_step(const std::string& name, const std::string& store_name, const std::string& why);

/// Says in words what has changed, if anything. `whose` is a word such as `its`.
[[nodiscard]] std::string differences(const Definition& was, const Definition& is, std::string_view whose);

/// Says what has changed in a source. One that was stored without a definition may be given any.
[[nodiscard]] std::string source_differences(const SavedStep& saved, const Node& source,
                                             std::string_view whose);

/// Why a step does not match the checkpoint. The text is empty if its state can be used, or nothing is lost
/// with it.
[[nodiscard]] std::string objection(const Graph& graph, const Manifest& manifest, const std::string& name);

/// Matches a graph's steps with a checkpoint's, by name. Returns the stored steps that are to be discarded:
/// those that are reset, and those that are gone and held nothing. Throws `InvalidPipeline` if any other
/// would lose its state, or read it with another meaning.
[[nodiscard]] std::set<std::string> steps_to_discard(const Graph& graph, const Manifest& manifest,
                                                     const std::set<std::string>& resets,
                                                     const std::string& store_name);

}  // namespace tidemark::detail
