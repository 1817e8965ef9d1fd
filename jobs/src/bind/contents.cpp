#include "bind/contents.hpp"

#include <algorithm>

#include "bind/canonical_form.hpp"
#include "bind/first_release.hpp"
#include "errors/refuse.hpp"

namespace tidemark::jobs {
namespace {

using tidemark::detail::StoredStages;

void add_column(std::vector<plan::Content>& row, std::string form, std::string name) {
  row.push_back({.canonical_form = std::move(form), .name = std::move(name), .positions = {row.size()}});
}

std::vector<plan::Content> ranked_row(const std::vector<std::string>& keys,
                                      const std::vector<plan::Content>& aggregates) {
  std::vector<plan::Content> row;
  for (const std::string& key : keys) add_column(row, "key " + key, key);
  for (const plan::Content& aggregate : aggregates) add_column(row, aggregate.canonical_form, aggregate.name);
  for (const char* bound : {"window_start", "window_end"}) add_column(row, bound, bound);
  return row;
}

/// The contents of a top, with its rows still to be listed.
plan::Contents ranking_of(Canonicalizer& canonicalizer, const StepSyntax& step, const StepNames& names,
                          const std::vector<std::string>& key) {
  return {.stage = names("top"),
          .dependents = canonicalizer.dependents_of(step),
          .fixed = {{"key", listed(key)},
                    {"score", step.by ? canonicalizer.in_results(step, *step.by).text : ""}},
          .parts = {"row"}};
}

}  // namespace

plan::Contents contents_of(const JobSyntax& job, const StepSyntax& step, const plan::Group& group,
                           const std::vector<BoundAggregate>& aggregates) {
  // A step with a mistake never runs, and one that only holds records has nothing to change.
  if (std::ranges::count(aggregates, nullptr, &BoundAggregate::syntax) > 0) return {};
  Canonicalizer canonicalizer(job);
  std::vector<const Phrase*> keys;
  keys.reserve(step.keys.size());
  for (const Phrase& key : step.keys) keys.push_back(&key);
  plan::Contents contents{.stage = group.names.main("aggregate"),
                          .dependents = canonicalizer.dependents_of(step),
                          .fixed = {{"formula", formulas_behind(job, step, keys)}},
                          .parts = {"aggregate", "formula", "layout"}};
  WrittenGrouping written{.definition = group.definition, .key = lineage_of(job, step, keys)};
  const bool is_ranked_later = canonicalizer.is_ranked_later(step);
  for (const BoundAggregate& aggregate : aggregates) {
    contents.list.push_back({.canonical_form = canonicalizer.of(step, *aggregate.syntax).text,
                             .name = aggregate.name,
                             .call = aggregate.call,
                             .function = std::string(aggregate_named(aggregate.syntax->function).name),
                             .positions = {aggregate.positions.begin(), aggregate.positions.end()}});
    written.aggregates.push_back({contents.list.back(), normal_form(*aggregate.syntax),
                                  lineage_of(job, step, aggregate.used),
                                  is_ranked_later || contents.dependents.contains(aggregate.name)});
  }
  contents.recall = [written, stage = contents.stage](const StoredStages& stages) {
    return recall_aggregates(written, stages.at(stage));
  };
  return contents;
}

plan::Contents contents_of_top(const JobSyntax& job, const StepSyntax& step, const plan::Group& group) {
  if (group.contents.list.empty()) return {};
  Canonicalizer canonicalizer(job);
  plan::Contents contents = ranking_of(canonicalizer, step, group.names, step.spec.keys);
  contents.list = ranked_row(step.spec.keys, group.contents.list);
  contents.recall = [keys = step.spec.keys, stage = group.contents.stage,
                     recall = group.contents.recall](const StoredStages& stages) {
    const auto grouping = stages.find(stage);
    if (grouping == stages.end() || part_of(grouping->second, "key") != listed(keys))
      refuse("its rows had another key");
    return ranked_row(keys, recall(stages));
  };
  return contents;
}

plan::Contents contents_of_ranking(const JobSyntax& job, const StepSyntax& step, const StepNames& names,
                                   const std::vector<std::string>& columns,
                                   const std::vector<std::string>& key) {
  Canonicalizer canonicalizer(job);
  plan::Contents contents = ranking_of(canonicalizer, step, names, key);
  for (const std::string& name : columns)
    add_column(contents.list, canonicalizer.in_records(step, Phrase::of_name(name)).text, name);
  add_column(contents.list, "score", "");
  contents.recall = [list = contents.list, row = listed(columns),
                     stage = contents.stage](const StoredStages& stages) {
    if (const std::string was = part_of(stages.at(stage), "row"); was != row)
      refuse_until_rerun("row", was, row);
    return list;
  };
  return contents;
}

}  // namespace tidemark::jobs
