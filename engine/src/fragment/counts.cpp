#include "fragment/subgraph.hpp"

#include <algorithm>
#include <array>

namespace tidemark::detail {
namespace {

template <class Summary>
struct SummaryField {
  const char* name;
  std::uint64_t Summary::* member;
};

/// The run's `filtered` is left out: it is what remains when all copies have counted.
constexpr auto run_counts =
    std::to_array<SummaryField<RunSummary>>({{"read", &RunSummary::read},
                                             {"read_earlier", &RunSummary::read_earlier},
                                             {"accepted", &RunSummary::accepted},
                                             {"late", &RunSummary::late},
                                             {"late_in_branches", &RunSummary::late_in_branches},
                                             {"bad", &RunSummary::bad},
                                             {"panes", &RunSummary::panes},
                                             {"retractions", &RunSummary::retractions}});

constexpr auto step_counts =
    std::to_array<SummaryField<StepSummary>>({{"in", &StepSummary::in},
                                              {"accepted", &StepSummary::accepted},
                                              {"filtered", &StepSummary::filtered},
                                              {"late", &StepSummary::late},
                                              {"bad", &StepSummary::bad},
                                              {"late_in_some_windows", &StepSummary::late_in_some_windows},
                                              {"panes", &StepSummary::panes},
                                              {"retractions", &StepSummary::retractions}});

std::string counter_name(const std::string& step, const char* count) { return "steps." + step + '.' + count; }

template <class Visit>
void for_each_named_step(const Subgraph& subgraph, const Visit& visit) {
  if (!subgraph.head->name.empty()) visit(subgraph.head->name);
  for (const Node* node : subgraph.followers) {
    if (!node->name.empty()) visit(node->name);
  }
}

}  // namespace

std::vector<std::string> counters_of(const Subgraph& subgraph) {
  std::vector<std::string> names(run_counts.size());
  std::ranges::transform(run_counts, names.begin(), &SummaryField<RunSummary>::name);
  for_each_named_step(subgraph, [&](const std::string& step) {
    for (const auto& count : step_counts) names.push_back(counter_name(step, count.name));
  });
  return names;
}

std::vector<std::uint64_t> counts_of(const Subgraph& subgraph, const RunSummary& summary) {
  std::vector<std::uint64_t> counts;
  counts.reserve(run_counts.size() + step_counts.size() * (1 + subgraph.followers.size()));
  for (const auto& count : run_counts) counts.push_back(summary.*count.member);
  for_each_named_step(subgraph, [&](const std::string& name) {
    const StepSummary& step = *std::ranges::find(summary.steps, name, &StepSummary::name);
    for (const auto& count : step_counts) counts.push_back(step.*count.member);
  });
  return counts;
}

RunSummary summary_of(const Graph& graph, const NamedCounts& counts) {
  const auto total = [&](const std::string& name) { return counts.contains(name) ? counts.at(name) : 0; };
  RunSummary summary;
  for (const auto& count : run_counts) summary.*count.member = total(count.name);
  summary.filtered = summary.read - std::min(summary.read, summary.accepted + summary.late + summary.bad);
  for (const auto& node : graph.nodes()) {
    if (node->name.empty()) continue;
    StepSummary& step = summary.steps.emplace_back(StepSummary{node->name});
    for (const auto& count : step_counts) step.*count.member = total(counter_name(node->name, count.name));
  }
  return summary;
}

}  // namespace tidemark::detail
