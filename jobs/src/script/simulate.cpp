#include <algorithm>

#include "errors/refuse.hpp"
#include "tidemark/jobs/script.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/testing/script.hpp"

namespace tidemark::jobs {
namespace {

using KeyedNumber = Keyed<std::string, std::int64_t>;

testing::Script<KeyedNumber> input_of(const Script& script) {
  testing::Script<KeyedNumber> input;
  for (const ScriptStep& step : script.steps) {
    std::vector<testing::Timed<KeyedNumber>> bundle;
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

}  // namespace

void build(const Script& script, Pipeline& pipeline, std::vector<ScriptPane>& panes) {
  using Result = Keyed<std::string, std::vector<std::int64_t>>;
  const auto keep = [&panes](const Elements<Result>& results, std::size_t i) {
    panes.push_back({results.step(i), results.value(i).key, results.value(i).value, results.stamp(i)});
    std::ranges::sort(panes.back().values);
  };
  pipeline.read(input_of(script).source())
      .key_by(&KeyedNumber::key)
      .window(script.windows, script.firing)
      .combine(collect(&KeyedNumber::value))
      .write(tidemark::detail::visiting_sink<Result>(keep));
}

std::vector<ScriptPane> simulate(const Script& script) {
  try {
    Pipeline pipeline;
    std::vector<ScriptPane> panes;
    build(script, pipeline, panes);
    pipeline.run({.threads = 1});
    return panes;
  } catch (const InvalidPipeline& error) {
    refuse("{}: {}", to_string(script.place), error.what());
  }
}

}  // namespace tidemark::jobs
