#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tidemark/jobs/script.hpp"

namespace tidemark::jobs {
namespace {

using Fields = std::vector<Member>;

Value milliseconds(Timestamp time) { return Value::integer(time.time_since_epoch().count()); }

/// Pairs each expectation with a pane of its own. One that names few fields may fit several panes, and gives
/// way if a later one needs the pane that it took.
class PaneMatcher {
 public:
  PaneMatcher(const std::vector<ExpectedPane>& expected, const std::vector<Fields>& panes)
      : expected_(expected), panes_(panes) {}

  bool complete() {
    if (expected_.size() != panes_.size()) return false;
    for (const ExpectedPane& expectation : expected_) {
      std::vector<bool> tried(panes_.size());
      if (!place(expectation, tried)) return false;
    }
    return true;
  }

 private:
  static bool fits(const ExpectedPane& expectation, const Fields& pane) {
    return std::ranges::all_of(expectation,
                               [&](const Member& field) { return std::ranges::count(pane, field) > 0; });
  }

  bool place(const ExpectedPane& expectation, std::vector<bool>& tried) {
    for (const bool displace : {false, true}) {
      for (std::size_t pane = 0; pane < panes_.size(); ++pane) {
        if (tried[pane] || owners_.contains(pane) != displace || !fits(expectation, panes_[pane])) continue;
        tried[pane] = true;
        if (displace && !place(*owners_[pane], tried)) continue;
        owners_[pane] = &expectation;
        return true;
      }
    }
    return false;
  }

  const std::vector<ExpectedPane>& expected_;
  const std::vector<Fields>& panes_;
  std::map<std::size_t, const ExpectedPane*> owners_;
};

void list_panes(std::vector<std::string>& lines, std::string_view label, const std::vector<Fields>& panes) {
  if (panes.empty()) lines.push_back(fmt::format("  {} no pane", label));
  for (const Fields& pane : panes)
    lines.push_back(fmt::format("  {} {}", label, to_string(Value::object(pane))));
}

}  // namespace

std::vector<Member> fields_of(const ScriptPane& pane) {
  const auto& [time, window, info, retraction] = pane.stamp;
  std::vector<Value> values(pane.values.size());
  std::ranges::transform(pane.values, values.begin(), Value::integer);
  return {
      {"key", Value::text(pane.key)},
      {"window",
       window.is_global() ? Value{} : Value::list({milliseconds(window.start), milliseconds(window.end)})},
      {"values", Value::list(std::move(values))},
      {"time", milliseconds(time)},
      {"timing", Value::text(to_string(info.timing))},
      {"pane", Value::integer(info.index)},
      {"non_speculative", Value::integer(info.non_speculative_index)},
      {"first", Value::boolean(info.first)},
      {"last", Value::boolean(info.last)},
      {"retract", Value::boolean(retraction)},
  };
}

std::vector<std::string> unmet_expectations(const Script& script, const std::vector<ScriptPane>& panes) {
  std::vector<std::vector<Fields>> by_step(script.steps.size());
  for (const ScriptPane& pane : panes) by_step.at(pane.step).push_back(fields_of(pane));

  std::vector<std::string> lines;
  for (std::size_t index = 0; index < script.steps.size(); ++index) {
    const ScriptStep& step = script.steps[index];
    if (!step.expect || PaneMatcher(*step.expect, by_step[index]).complete()) continue;
    lines.push_back(fmt::format("{}: step {} of \"{}\" gave other panes than expected", to_string(step.place),
                                index, script.name));
    list_panes(lines, "expected", *step.expect);
    list_panes(lines, "     got", by_step[index]);
  }
  return lines;
}

}  // namespace tidemark::jobs
