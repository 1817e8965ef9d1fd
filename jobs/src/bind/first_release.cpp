#include "bind/first_release.hpp"

#include <algorithm>
#include <set>

#include "bind/canonical_form.hpp"
#include "errors/refuse.hpp"
#include "functions/aggregates/aggregate.hpp"
#include "functions/members.hpp"

namespace tidemark::jobs {
namespace {

using tidemark::detail::StoredStage;

std::string or_none(const std::string& text) { return text.empty() ? "none" : text; }

/// The stored formulas that give a field on the way to some values.
std::set<std::string> stored_formulas(const StoredStage& stored, const Lineage& now) {
  std::set<std::string> found;
  for (const Phrase& formula : parse_arguments(part_of(stored, "formula"))) {
    const std::string name = formula.text().substr(0, formula.text().find('='));
    const auto gives = [&](const std::string& field) { return field == name || is_inside(field, name); };
    if (std::ranges::any_of(now.fields, gives)) found.insert(formula.text());
  }
  return found;
}

plan::Content recall_call(const std::string& text, const WrittenGrouping& now, const StoredStage& stored) {
  const AggregateCall call = parse_aggregate(text);
  const std::string form = normal_form(call);
  for (const WrittenGrouping::Call& each : now.aggregates) {
    if (each.normal_form == form && stored_formulas(stored, each.lineage) == each.lineage.formulas)
      return each.content;
  }
  return {.call = text, .function = std::string(aggregate_named(call.function).name)};
}

/// The rows that a step keeps for retractions have each argument where the binder put it. Only for the
/// aggregates that are still first is that known to be the same place.
bool has_same_positions(const std::vector<plan::Content>& earlier, const WrittenGrouping& now) {
  bool has_diverged = false;
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    has_diverged = has_diverged || i >= now.aggregates.size() ||
                   earlier[i].canonical_form != now.aggregates[i].content.canonical_form;
    if (has_diverged && !earlier[i].canonical_form.empty() && !earlier[i].positions.empty()) return false;
  }
  return true;
}

}  // namespace

std::vector<plan::Content> recall_aggregates(const WrittenGrouping& now, const StoredStage& stored) {
  const std::string calls = part_of(stored, "aggregate");
  const std::string& new_calls = now.definition.at("aggregate");
  const bool has_same_formulas = part_of(stored, "formula") == now.definition.at("formula");
  std::vector<plan::Content> earlier;
  if (calls == new_calls && has_same_formulas) {
    for (const WrittenGrouping::Call& each : now.aggregates) earlier.push_back(each.content);
    return earlier;
  }
  if (const std::set<std::string> was = stored_formulas(stored, now.key); was != now.key.formulas) {
    refuse("its formula was {}, and is now {}", or_none(listed({was.begin(), was.end()})),
           or_none(listed({now.key.formulas.begin(), now.key.formulas.end()})));
  }
  try {
    for (const Phrase& call : parse_arguments(calls))
      earlier.push_back(recall_call(call.text(), now, stored));
  } catch (const InvalidPipeline&) {
    refuse("its aggregate was {}, and is now {}", or_none(calls), new_calls);
  }

  // A later step may hold what another aggregate has given under the same name, and names were not stored.
  const bool may_be_redefined = std::ranges::any_of(now.aggregates, [&](const WrittenGrouping::Call& each) {
    return each.is_used_later &&
           std::ranges::count(earlier, each.content.canonical_form, &plan::Content::canonical_form) == 0;
  });
  const bool keeps_rows = stored.has_keys && part_of(stored, "input") == "with retractions";
  if (may_be_redefined || (keeps_rows && !(has_same_formulas && has_same_positions(earlier, now)))) {
    calls != new_calls
        ? refuse_until_rerun("aggregate", calls, new_calls)
        : refuse_until_rerun("formula", part_of(stored, "formula"), now.definition.at("formula"));
  }
  return earlier;
}

std::string part_of(const StoredStage& stored, const std::string& part) {
  const auto found = stored.definition.find(part);
  return found == stored.definition.end() ? "" : found->second;
}

void refuse_until_rerun(std::string_view part, const std::string& was, const std::string& is) {
  refuse(
      "its {} was {}, and is now {}. Release 0.1.0 stored too little for this change, so first run the job "
      "as it was with this release, and stop it",
      part, or_none(was), or_none(is));
}

}  // namespace tidemark::jobs
