#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "tidemark/detail/fragment.hpp"

namespace tidemark::detail {

/// The nodes of one fragment.
struct Subgraph {
  Node* head = nullptr;
  std::vector<Node*> followers;     ///< Each follower comes after its inputs.
  std::vector<std::size_t> feeds;   ///< The indices of the subgraphs that this one sends to.
  std::vector<std::size_t> fed_by;  ///< The indices of the subgraphs that send to this one.
};

/// Cuts a graph before each stage. See `fragments_of`.
[[nodiscard]] std::vector<Subgraph> cut(const Graph& graph);

/// A runner gets a summary as named counts, which it can add up without knowing what they mean. These are the
/// names of the counts that a subgraph can add to.
[[nodiscard]] std::vector<std::string> counters_of(const Subgraph& subgraph);

/// The values of those counts in a summary of the whole graph, in the same order.
[[nodiscard]] std::vector<std::uint64_t> counts_of(const Subgraph& subgraph, const RunSummary& summary);

}  // namespace tidemark::detail
