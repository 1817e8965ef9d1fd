#include <fmt/core.h>

#include <chrono>
#include <memory>

#include "common/job_arguments.hpp"
#include "common/verb.hpp"
#include "tidemark/driver/drop_report.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/driver/monitoring.hpp"
#include "tidemark/driver/supervisor.hpp"
#include "tidemark/flink/runner.hpp"
#include "tidemark/jobs/checks.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view run_examples = R"(Examples:
  Each user's visits, from a file:
    tidemark run --input clicks.jsonl --time timestamp --key userId --window session:30m --agg 'count()'
  The same as a stream, where late clicks correct earlier results:
    tidemark run --input clicks.jsonl --time timestamp --key userId --window session:30m --agg 'count()' \
        --watermark-delay 5s --lateness 1d --mode retracting
  The three most viewed pages of each hour:
    tidemark run --input clicks.jsonl --time timestamp --where "type = 'view'" --key page \
        --window fixed:1h --agg 'count()' --top 3 --by count
  Clicks in each minute, live, from one topic to another:
    tidemark run --input kafka://localhost:9092/clicks --window fixed:1m --agg 'count()' \
        --output kafka://localhost:9092/minutes
  The same, to go on where it was after a stop or a crash:
    tidemark run --input kafka://localhost:9092/clicks --window fixed:1m --agg 'count()' \
        --output kafka://localhost:9092/minutes --state minutes.state
  A job file, with one of its sinks sent to the terminal:
    tidemark run visits.yaml --set sinks.table.output=-)";

void report_end(const RunSummary& summary, const jobs::JobSpec& job, std::chrono::duration<double> elapsed) {
  driver::report_repeats(true);
  if (summary.only_stood_by) return driver::say("stopped while standing by; nothing was read or written");
  driver::say(fmt::format("{} {} in {:.2f} s", summary.interrupted ? "interrupted after" : "read",
                          jobs::describe_counts(summary), elapsed.count()));
  if (summary.interrupted && job.run.engine.state && !job.run.drain)
    driver::say("open windows are kept; the same command goes on from here");
  driver::report_drops(summary, job);
}

RunSummary run_job(jobs::JobSpec job) {
  const driver::Interruption interruption = driver::interruption_of(job);
  job.run.interrupted = interruption.waits.get_token();
  // The server's end waits for open pages, so that comes after the pipeline has let go of the state
  // directory.
  std::unique_ptr<watch::Server> server;
  Pipeline pipeline;
  jobs::build(job, pipeline);
  jobs::check_standby(job);
  driver::TraceLog trace_log{job};  // NOLINT(misc-const-correctness): the run changes it, through a callback.
  driver::Supervisor supervisor(pipeline, driver::progress_of(pipeline, job), interruption, *job.run.clock);
  job.run.engine.before_commit = supervisor.commit_gate();
  server = driver::serve(pipeline, job);
  try {
    const auto run = [&] { return jobs::run(pipeline, job.run); };
    RunSummary summary = driver::showing_end(server.get(), [&] { return supervisor.run(run); });
    if (!summary.only_stood_by) trace_log.finish(summary);
    return summary;
  } catch (const BadInput& error) {
    throw BadInput(error.what() +
                   std::string(job.file ? " (with `on-bad: skip`, its source" : " (--on-bad skip") +
                   " goes on without such records)");
  } catch (const StateMismatch& error) {
    advise_reset(error);
  }
}

}  // namespace

Verb run_verb() {
  const auto arguments = std::make_shared<JobArguments>();
  const auto runner = std::make_shared<flink::RunnerChoice>();
  Verb verb{.name = "run",
            .summary = "Read events, window and aggregate them, and write the results",
            .examples = run_examples,
            .run = [arguments, runner] {
              const auto start = detail::real_clock().steady_time();
              const jobs::JobSpec job = arguments->job();
              const RunSummary summary =
                  runner->is_flink() ? flink::run_on_flink(job, runner->settings()) : run_job(job);
              report_end(summary, job, detail::real_clock().steady_time() - start);
              return ExitStatus::done;
            }};
  verb.groups.push_back({"Logging", {driver::log_format_option()}});
  verb.groups.push_back({"On many machines", runner->options()});
  arguments->declare_in(verb);
  return verb;
}

}  // namespace tidemark::cli
