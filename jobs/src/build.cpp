#include <algorithm>

#include "bind/job.hpp"
#include "check/checks.hpp"
#include "exec/pipeline.hpp"
#include "exec/scan.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/job.hpp"

// The way from a job to a pipeline. `spec/` reads what the user wrote, `parse/` makes trees of its text,
// `bind/` resolves their names into a `plan/` while `check/` looks for options that contradict each other,
// and `exec/` gives the plan to the engine.

namespace tidemark::jobs {
namespace {

/// Returns the labels of its steps.
std::vector<plan::Label> build_labelled(const JobSpec& job, Pipeline& pipeline, const Hooks& hooks) {
  io::detail::speak_of_flags();
  Mistakes mistakes(job);
  const plan::Plan plan = bind_job(job, mistakes, !hooks.source);
  add_plan(plan, job, pipeline, hooks, mistakes.notify());
  check_starts(job, pipeline.outline(), mistakes);
  mistakes.raise();
  return plan.labels;
}

}  // namespace

JobSpec single_step_job() {
  return {.sources = {{.name = "input"}},
          .steps = {{.name = "the result", .from = {"input"}}},
          .sinks = {{.name = "output", .from = {"the result"}}}};
}

void build(const JobSpec& job, Pipeline& pipeline, const Hooks& hooks) {
  build_labelled(job, pipeline, hooks);
}

void build(const JobSpec& job, Pipeline& pipeline) { build(job, pipeline, {}); }

Outline outline_of(const JobSpec& job) {
  Pipeline pipeline;
  const std::vector<plan::Label> labels = build_labelled(job, pipeline, {});
  Outline outline = pipeline.outline();
  for (const auto& [name, text] : labels) {
    if (const auto step = std::ranges::find(outline.steps, name, &StepOutline::name);
        step != outline.steps.end())
      step->details.push_back(text);
  }
  return outline;
}

SourceRows read_source(const JobSpec& job, const SourceSpec& source, const std::vector<std::string>& fields,
                       Pipeline& pipeline) {
  Mistakes mistakes(job);
  mistakes.raise();
  SourceSpec spec = source;
  spec.record.reset();
  const SourcePlan bound = bind_source(job, spec, fields, mistakes);
  std::optional<SourceRows> result;
  for (const plan::Node& node : bound.plan.nodes)
    node.diagnostics.attempt([&] {
      result = {add_records(std::get<plan::Scan>(node.op), pipeline, mistakes.notify()), bound.positions};
    });
  mistakes.raise();
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): a refusal has been raised.
}

}  // namespace tidemark::jobs
