#include "tidemark/timeline/scripts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tidemark/report/text.hpp"

namespace tidemark::timeline {
namespace {

using Line = std::vector<std::string>;

std::int64_t milliseconds(Timestamp time) { return time.time_since_epoch().count(); }

/// What the step did, with a line for each element of a bundle.
std::vector<std::string> describe(const jobs::ScriptStep& step) {
  using Action = jobs::ScriptStep::Action;
  if (step.action == Action::end) return {"end"};
  if (step.action != Action::add) {
    return {
        fmt::format("{} {}", step.action == Action::clock ? "clock" : "watermark", milliseconds(step.time))};
  }
  std::vector<std::string> lines;
  lines.reserve(step.elements.size());
  for (const auto& [key, time, value] : step.elements) {
    lines.push_back(fmt::format("{} {}{}{} at {}", lines.empty() ? "add" : "and", key, key.empty() ? "" : "=",
                                value, milliseconds(time)));
  }
  return lines;
}

Line line_of(const jobs::ScriptPane& pane) {
  const auto& [time, window, info, retraction] = pane.stamp;
  std::string values;
  for (const std::int64_t value : pane.values)
    values += fmt::format("{}{}", values.empty() ? "" : " ", value);
  const bool global = window.is_global();
  return {
      "",
      "",
      pane.key,
      global ? "global" : fmt::format("[{}, {})", milliseconds(window.start), milliseconds(window.end)),
      values.empty() ? "-" : values,
      time == end_of_global_window ? "end" : std::to_string(milliseconds(time)),
      std::string(to_string(info.timing)),
      std::to_string(info.index),
      retraction ? "retracted" : fmt::format("{}{}", info.first ? "first " : "", info.last ? "last" : "")};
}

}  // namespace

std::string table_of(const jobs::Script& script, const std::vector<jobs::ScriptPane>& panes) {
  std::vector<Line> lines{{"step", "input", "key", "window", "values", "time", "timing", "pane", ""}};
  auto pane = panes.begin();
  for (std::size_t step = 0; step < script.steps.size(); ++step) {
    const std::size_t first_line = lines.size();
    for (; pane != panes.end() && pane->step == step; ++pane) lines.push_back(line_of(*pane));
    const std::vector<std::string> input = describe(script.steps[step]);
    lines.resize(std::max(lines.size(), first_line + input.size()), Line(2));
    lines[first_line][0] = std::to_string(step);
    for (std::size_t i = 0; i < input.size(); ++i) lines[first_line + i][1] = input[i];
  }
  return report::printable(script.name) + '\n' + report::aligned(std::move(lines));
}

}  // namespace tidemark::timeline
