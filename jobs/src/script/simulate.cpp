#include <algorithm>

#include "refuse.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/testing/script.hpp"

namespace tidemark::jobs {
namespace {

using Entry = Keyed<std::string, std::int64_t>;

testing::Script<Entry> input_of(const Script& script) {
  testing::Script<Entry> input;
  for (const ScriptStep& step : script.steps) {
    std::vector<testing::Timed<Entry>> bundle;
    bundle.reserve(step.elements.size());
    for (const auto& [key, time, value] : step.elements) bundle.push_back({{key, value}, time});
    switch (step.action) {
      case ScriptStep::Action::add: input.add_bundle(std::move(bundle)); break;
      case ScriptStep::Action::watermark: input.advance_watermark(step.time); break;
      case ScriptStep::Action::clock: input.advance_clock(step.time); break;
      case ScriptStep::Action::end: break;
    }
  }
  return input;
}

std::vector<ScriptPane> run(const Script& script) {
  Pipeline pipeline;
  const auto captured = testing::capture(pipeline.read(input_of(script).source())
                                             .key_by(&Entry::key)
                                             .window(script.windows, script.firing)
                                             .combine(collect(&Entry::value)));
  pipeline.run({.threads = 1});

  std::vector<ScriptPane> panes;
  for (const auto& [result, stamp, step] : *captured) {
    panes.push_back({step, result.key, result.value, stamp});
    std::ranges::sort(panes.back().values);
  }
  return panes;
}

}  // namespace

std::vector<ScriptPane> simulate(const Script& script) {
  try {
    return run(script);
  } catch (const InvalidPipeline& error) {
    refuse("{}: {}", to_string(script.place), error.what());
  }
}

}  // namespace tidemark::jobs
