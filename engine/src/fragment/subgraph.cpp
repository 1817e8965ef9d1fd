#include "fragment/subgraph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

void check_portable(const Stage& stage) {
  if (stage.keyed_state() == nullptr)
    throw InvalidPipeline(fmt::format("step '{}' has no keys, so machines cannot share it", stage.name));
  if (!stage.unstorable.empty()) {
    throw InvalidPipeline(
        fmt::format("step '{}' cannot move between machines; give {} a Codec that decodes to the same type",
                    stage.name, stage.unstorable));
  }
}

}  // namespace

std::vector<Subgraph> cut(const Graph& graph) {
  std::vector<Subgraph> subgraphs;
  std::vector<std::set<std::size_t>> subgraphs_of_node;
  for (const auto& node : graph.nodes()) {
    std::set<std::size_t> upstream;
    for (const Wire& input : node->inputs)
      upstream.insert(subgraphs_of_node[input.node].begin(), subgraphs_of_node[input.node].end());

    if (node->is_stage()) check_portable(downcast<const Stage>(*node));
    if (node->is_stage() || node->role() == Role::source) {
      for (const std::size_t subgraph : upstream) subgraphs[subgraph].feeds.push_back(subgraphs.size());
      subgraphs_of_node.push_back({subgraphs.size()});
      subgraphs.push_back({.head = node.get(), .fed_by = {upstream.begin(), upstream.end()}});
    } else {
      for (const std::size_t subgraph : upstream) subgraphs[subgraph].followers.push_back(node.get());
      subgraphs_of_node.push_back(std::move(upstream));
    }
  }
  return subgraphs;
}

std::vector<FragmentOutline> fragments_of(const Graph& graph) {
  std::vector<FragmentOutline> outlines;
  for (const Subgraph& subgraph : cut(graph)) {
    FragmentOutline& outline = outlines.emplace_back(FragmentOutline{
        .name = subgraph.head->name, .feeds = subgraph.feeds, .counters = counters_of(subgraph)});
    if (const auto* source = dynamic_cast<const SourceNode*>(subgraph.head))
      outline.source = &source->reader->source();
    for (const Graph::SinkEntry& entry : graph.sinks()) {
      if (std::ranges::count(subgraph.followers, entry.node) > 0)
        outline.sinks.push_back({entry.node->name, entry.sink});
    }
  }
  return outlines;
}

}  // namespace tidemark::detail
