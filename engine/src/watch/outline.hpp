#pragma once

#include <set>
#include <string>

#include "runtime/graph.hpp"
#include "tidemark/outline.hpp"

namespace tidemark::detail {

/// It leaves out the steps that the engine added.
/// The sinks that are unlisted, and the stateless steps that lead only to those.
[[nodiscard]] std::set<std::string> unlisted_steps(const Graph& graph);

[[nodiscard]] Outline outline_of(const Graph& graph);

}  // namespace tidemark::detail
