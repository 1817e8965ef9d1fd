#include "steps/downstream.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "graph/graph.hpp"

namespace tidemark::detail {
namespace {

/// The windows of a calendar differ in length, so this looks at as many as a year has days.
Duration longest_window(const WindowFunction& windows) {
  Duration longest{};
  Timestamp time{std::chrono::sys_days{std::chrono::year{2024} / 1 / 1}};
  for (int left = 366; left > 0 && time < end_of_global_window; --left) {
    const Timestamp end = windows.latest_end(time).value_or(time);
    longest = std::max(longest, end - time);
    time = std::max(end, time + tick);
  }
  return longest;
}

}  // namespace

Downstream::Downstream(const Graph& graph, std::size_t stage) {
  const auto& origin = dynamic_cast<const Stage&>(*graph.nodes()[stage]);
  std::set<std::size_t> reached{origin.outputs.front().batch};
  const auto is_reached = [&](const Wire& wire) { return reached.contains(wire.batch); };
  const auto pass_through = [&](const Node& node) {
    std::ranges::transform(node.outputs, std::inserter(reached, reached.end()), &Wire::batch);
  };
  for (const auto& node : graph.nodes()) {
    if (std::ranges::none_of(node->inputs, is_reached)) continue;
    if (node->sets_times) {
      // Later windows go by other times, so they neither bound these elements nor drop them.
      add_unbounded(origin.strategy.lateness);
      has_union_ = true;
      pass_through(*node);
    } else if (const auto* next = dynamic_cast<const Stage*>(node.get())) {
      const bool is_bounded = next->strategy.windows->latest_end({}).has_value();
      if (is_bounded) bounded_.push_back(next->strategy);
      if (is_bounded && next->groups) continue;
      add_unbounded(std::max(origin.strategy.lateness, next->strategy.lateness));
      if (!next->groups) reached.insert(next->outputs.front().batch);
    } else if (node->role() == Role::sink) {
      add_unbounded(origin.strategy.lateness);
    } else {
      has_union_ = has_union_ || node->inputs.size() > 1;
      pass_through(*node);
    }
  }
  if (bounded_.empty()) add_unbounded(origin.strategy.lateness);
}

void Downstream::add_unbounded(Duration lateness) {
  unbounded_lateness_ = std::max(unbounded_lateness_.value_or(lateness), lateness);
}

Duration Downstream::furthest_behind() const {
  Duration furthest = unbounded_lateness_.value_or(Duration{});
  for (const WindowingStrategy& strategy : bounded_)
    furthest = std::max(furthest, longest_window(*strategy.windows) + strategy.lateness);
  return std::min(furthest, max_duration);
}

Timestamp Downstream::counts_until(Timestamp time, Duration grace) const {
  Timestamp last = unbounded_lateness_ ? time + grace + *unbounded_lateness_ : time;
  for (const WindowingStrategy& strategy : bounded_)
    last = std::max(last, strategy.windows->latest_end(time).value_or(time) - tick + strategy.lateness);
  return last;
}

}  // namespace tidemark::detail
