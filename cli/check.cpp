#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/job_arguments.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/checks.hpp"
#include "tidemark/jobs/job_file.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/report/text.hpp"
#include "tidemark/watch/server.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view check_examples =
    R"(It reads the start of input files and the tables of lookups. With state, it also says what a run would keep,
start or refuse. It changes nothing, so the job may be running.

Example:
  Whether a job can gain an aggregate:
    tidemark check visits.yaml --state visits.state --set 'steps.visits.agg.longest=max(seconds)')";

/// What a standby does to be sure of the outputs that it has not opened.
void require_usable_outputs(jobs::JobSpec job, StateOptions state) {
  state.standby = true;
  job.run.engine.state = std::move(state);
  jobs::check_standby(job);
}

void compare_with_state(Pipeline& pipeline, const jobs::JobSpec& job) try {
  std::vector<std::string> lines = pipeline.check(job.run.engine);
  const std::optional<StateOptions>& state = job.run.engine.state;
  if (!state) return;
  // A job that has never run may well be checked far from its servers and its directories.
  if (lines.empty()) {
    lines.push_back(fmt::format("a run would start afresh, since the state directory {} has no checkpoint",
                                state->directory));
  } else {
    require_usable_outputs(job, *state);
  }
  for (const std::string& line : lines) driver::print(report::printable(line) + '\n');
} catch (const StateMismatch& error) {
  advise_reset(error);
}

ExitStatus check(const jobs::JobSpec& job) {
  Pipeline pipeline;
  jobs::build(job, pipeline);
  if (job.run.http) watch::check_address(*job.run.http);
  compare_with_state(pipeline, job);
  driver::print(fmt::format("ok: {}, {}, {}\n", jobs::counted(job.sources.size(), "source"),
                            jobs::counted(job.steps.size(), "step"),
                            jobs::counted(job.sinks.size(), "sink")));
  return ExitStatus::done;
}

}  // namespace

Verb check_verb() {
  const auto arguments = std::make_shared<JobArguments>();
  Verb verb{.name = "check",
            .summary = "Report the mistakes in a job and compare it with its state, without running it",
            .examples = check_examples,
            .run = [arguments] { return check(arguments->job()); }};
  arguments->declare_in(verb);
  return verb;
}

Verb schema_verb() {
  return {.name = "schema", .summary = "Print the JSON Schema of job files, for an editor", .run = [] {
            driver::print(jobs::job_schema());
            return ExitStatus::done;
          }};
}

}  // namespace tidemark::cli
