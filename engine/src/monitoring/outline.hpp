#pragma once

#include <set>
#include <string>

#include "graph/graph.hpp"
#include "tidemark/outline.hpp"

namespace tidemark::detail {

/// The steps that the outline leaves out beside those that the engine added: the sinks that are unlisted, and
/// the stateless steps that lead only to those.
[[nodiscard]] std::set<std::string> unlisted_steps(const Graph& graph);

[[nodiscard]] Outline outline_of(const Graph& graph);

}  // namespace tidemark::detail
