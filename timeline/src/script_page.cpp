#include "tidemark/timeline/scripts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "tidemark/pipeline.hpp"
#include "tidemark/timeline/page.hpp"

namespace tidemark::timeline {
namespace {

using KeyedNumber = Keyed<std::string, std::int64_t>;
using Result = Keyed<std::string, std::vector<std::int64_t>>;

std::string values_of(Result result) {
  std::ranges::sort(result.value);
  return fmt::format("{{{}}}", fmt::join(result.value, ", "));
}

/// The script's steps stand in for the clock, and it knows all of its own watermarks.
std::vector<TraceEvent> events_of(const jobs::Script& script, const std::string& key) {
  std::multimap<std::uint64_t, TraceEvent> by_step;
  const auto trace = trace_key(key, [&](const TraceEvent& event) {
    if (event.kind != TraceEvent::Kind::watermark) by_step.emplace(event.sequence, event);
  });
  trace->show<KeyedNumber>([](const KeyedNumber& entry) { return fmt::format("value {}", entry.value); });
  trace->show<Result>(values_of);
  Pipeline pipeline;
  std::vector<jobs::ScriptPane> panes;
  jobs::build(script, pipeline, panes);
  pipeline.run({.threads = 1, .trace = trace});

  Timestamp watermark = min_time;
  for (std::size_t step = 0; step + 1 < script.steps.size(); ++step) {
    if (script.steps[step].action == jobs::ScriptStep::Action::watermark)
      watermark = std::max(watermark, script.steps[step].time);
    by_step.emplace(step,
                    TraceEvent{.kind = TraceEvent::Kind::watermark,
                               .watermark = watermark,
                               .allowed_lateness = script.firing.allowed_lateness.value_or(Duration{})});
  }
  std::vector<TraceEvent> events;
  for (auto& [step, event] : by_step) {
    event.clock = Timestamp{Duration{std::min<std::uint64_t>(step, script.steps.size() - 2)}};
    event.place = {"script", "step", static_cast<std::int64_t>(step)};
    events.push_back(std::move(event));
  }
  return events;
}

}  // namespace

std::string page_of(const std::vector<jobs::Script>& scripts) {
  std::vector<Section> sections;
  for (const jobs::Script& script : scripts) {
    std::set<std::string> keys;
    for (const jobs::ScriptStep& step : script.steps) {
      for (const jobs::ScriptElement& element : step.elements) keys.insert(element.key);
    }
    for (const std::string& key : keys)
      sections.push_back({script.name + (key.empty() ? "" : ": key " + key), events_of(script, key)});
  }
  return page_of("Simulation", "Steps go upwards. A record to the left of the watermark's line is behind it.",
                 sections, TimeStyle::milliseconds);
}

}  // namespace tidemark::timeline
