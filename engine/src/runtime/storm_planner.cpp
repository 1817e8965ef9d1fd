#include "runtime/storm_planner.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tidemark::detail {
namespace {

using Stages = std::set<const Stage*>;

/// The outputs that can get elements in a stage's own turn.
std::span<const Wire> filled_in_turn(const Stage& stage) {
  const bool has_keys = stage.keyed_state() != nullptr;
  if (has_keys && !stage.gives_results()) return {};
  // The second output of any other stage has its late elements.
  const bool takes_bundles = !has_keys && stage.inputs.size() <= 1;
  return std::span{stage.outputs}.first(takes_bundles ? stage.outputs.size() : 1);
}

/// Lists for each stage the stages whose turns must come before its own, so that every step has its input in
/// the order of one round. In one round a union takes all of its first input before any of its second. A side
/// input's stage takes its views, then lets go of what waited for them, and only then takes new elements.
std::map<const Stage*, Stages> precedence(const Graph& graph) {
  std::map<const Stage*, Stages> before;
  const auto order = [&before](const Stages& first, const Stages& second) {
    for (const Stage* stage : second) before[stage].insert(first.begin(), first.end());
  };
  std::map<std::size_t, Stages> filled_by;  // For each batch, the stages in whose turns it can get elements.
  for (const auto& node : graph.nodes()) {
    const auto* stage = dynamic_cast<const Stage*>(node.get());
    const bool has_no_keys = stage != nullptr && stage->keyed_state() == nullptr;
    const bool has_views = has_no_keys && stage->inputs.size() > 1;
    Stages upstream;
    for (const Wire& input : std::span{node->inputs}.first(has_views ? 1 : node->inputs.size())) {
      order(upstream, filled_by[input.batch]);
      upstream.merge(Stages{filled_by[input.batch]});
    }
    for (const Wire& output : node->outputs) filled_by[output.batch] = upstream;
    if (stage == nullptr) continue;
    order(has_views ? filled_by[stage->inputs.back().batch] : upstream, {stage});
    if (has_views) order({stage}, upstream);
    for (const Wire& output : filled_in_turn(*stage)) filled_by[output.batch].insert(stage);
  }
  return before;
}

/// Orders the stages' turns, as near to the graph's own order as can be. The result is empty if there is no
/// such order.
std::vector<const Stage*> order_of_turns(const Graph& graph) {
  std::map<const Stage*, Stages> waiting = precedence(graph);
  std::vector<const Stage*> turns;
  while (!waiting.empty()) {
    const auto next = std::ranges::min_element(
        waiting, {}, [](const auto& entry) { return std::pair{!entry.second.empty(), entry.first->index}; });
    if (!next->second.empty()) return {};
    turns.push_back(next->first);
    waiting.erase(next);
    for (auto& [stage, before] : waiting) before.erase(turns.back());
  }
  return turns;
}

}  // namespace

StormPlanner::StormPlanner(const Graph& graph, std::span<const SourceNode* const> sources)
    : stages_(order_of_turns(graph)), sources_(sources.size()) {
  if (stages_.empty()) return;
  for (auto upstream = sources_.begin(); const SourceNode* source : sources) {
    upstream->watermark = source->outputs.front().watermark;
    std::set<std::size_t> reached{source->index};
    for (const auto& node : graph.nodes()) {
      if (std::ranges::none_of(node->inputs, [&](const Wire& wire) { return reached.contains(wire.node); }))
        continue;
      reached.insert(node->index);
      if (node->is_stage()) upstream->stages.push_back(&downcast<const Stage>(*node));
    }
    ++upstream;
  }
}

void StormPlanner::review(const Round& round) {
  if (round.defers_timers) return;
  Timestamp clock_limit = Timestamp::max();
  for (const Stage* stage : stages_)
    clock_limit = std::min(clock_limit, round.reports[stage->index].storm_at.clock);
  clock_limit_.store(clock_limit, std::memory_order_relaxed);
  for (Upstream& source : sources_) {
    Timestamp limit = Timestamp::max();
    for (const Stage* stage : source.stages) {
      const Timestamp storm_at = round.reports[stage->index].storm_at.event_time;
      if (storm_at == Timestamp::max()) continue;
      // A stage that something holds back is taken to stay as far behind. If it does not move at all, it is
      // looked at ever more seldom.
      const Timestamp own = round.watermarks[source.watermark].back();
      const Duration lag =
          std::max(own - round.watermarks[stage->inputs.front().watermark].back(), Duration{});
      limit = std::min(limit, std::max(storm_at + lag, own + lag / 8));
    }
    source.limit.store(limit, std::memory_order_relaxed);
  }
}

}  // namespace tidemark::detail
