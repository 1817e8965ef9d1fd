#include <fmt/core.h>

#include <chrono>
#include <memory>

#include "console.hpp"
#include "supervisor.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "verb.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view examples = R"(Examples:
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
        --output kafka://localhost:9092/minutes --state minutes.state)";

struct Request {
  jobs::JobSpec job;
  bool sets_status = false;
  std::optional<Duration> status_every;
  bool drain = false;

  [[nodiscard]] bool has_state() const { return job.run.engine.state.has_value(); }
  [[nodiscard]] bool drains() const { return drain || !has_state(); }
};

jobs::Options state_options(Request& request) {
  jobs::Options all = jobs::state_options(request.job.run);
  all.push_back(
      {"drain", "",
       "Makes SIGINT and SIGTERM close all windows and finish the job, as they do without `--state`.",
       [&request](std::string_view) { request.drain = true; }});
  return all;
}

jobs::Options run_options(Request& request) {
  jobs::Options all = options(request.job.run);
  all.push_back(
      {"status-every", "DURATION",
       "Logs the watermark and the counts this often, if they have changed, or `never`. Default: a line "
       "that is redrawn on a terminal, or else `10s` for live input.",
       [&request](std::string_view text) {
         request.sets_status = true;
         request.status_every = jobs::parse_limit(text);
         if (request.status_every == Duration{})
           throw InvalidPipeline("give a duration above zero, or `never`");
       }});
  return all;
}

Progress progress_of(const Pipeline& pipeline, const Request& request) {
  const bool live = jobs::is_live(request.job.source);
  const auto describe = [&pipeline, live] {
    const std::vector<SourceStatus> sources = pipeline.status();
    const bool tells_watermark =
        !sources.empty() && sources[0].open_splits > 0 && (live || sources[0].watermark != min_time);
    return (tells_watermark ? jobs::describe(sources[0]) + "; " : "") +
           jobs::describe_counts(pipeline.progress());
  };
  if (request.sets_status) return Progress::logged(describe, request.status_every);
  const auto otherwise = live ? std::optional<Duration>{std::chrono::seconds{10}} : std::nullopt;
  return Progress::redrawn(describe, request.job.sink.output == "-", otherwise);
}

void report_drops(const RunSummary& summary, const jobs::SinkSpec& sink) {
  say("WARNING: DROPPED " + jobs::describe_drops(summary));
  if (summary.late > 0) {
    say(fmt::format("  {}: {}; to accept such records, raise --watermark-delay or --lateness",
                    jobs::counted(summary.late, "late record"),
                    sink.late_output ? "see " + *sink.late_output : "keep them with --late-output FILE"));
  }
  if (summary.late > 0 && summary.largest_leap) say("  " + jobs::describe(*summary.largest_leap));
  if (summary.bad > 0) {
    say(fmt::format(
        "  {}: {}", jobs::counted(summary.bad, "bad record"),
        sink.bad_output ? "see " + *sink.bad_output : "keep them, with the reasons, with --bad-output FILE"));
  }
}

void report(const RunSummary& summary, const Request& request, std::chrono::duration<double> elapsed) {
  say(fmt::format("{} {} in {:.2f} s", summary.interrupted ? "interrupted after" : "read",
                  jobs::describe_counts(summary), elapsed.count()));
  if (summary.interrupted && !request.drains())
    say("open windows are kept; the same command goes on from here");
  if (summary.late + summary.bad > 0) report_drops(summary, request.job.sink);
  for (const StepSummary& step : summary.steps) {
    if (step.late_in_some_windows == 0) continue;
    say(fmt::format("WARNING: {} came too late for some windows, and counted only in the others",
                    jobs::counted(step.late_in_some_windows, "record")));
  }
}

RunSummary run_job(const Request& request) {
  const Interruption interruption{.has_state = request.has_state(), .drains = request.drains()};
  jobs::JobSpec job = request.job;
  job.run.interrupted = interruption.waits.get_token();
  Pipeline pipeline;
  jobs::build(job, pipeline);
  Supervisor supervisor(pipeline, progress_of(pipeline, request), interruption);
  job.run.engine.before_commit = supervisor.commit_gate();
  try {
    return jobs::run(pipeline, job.run);
  } catch (const BadInput& error) {
    throw BadInput(std::string(error.what()) + " (--on-bad skip goes on without such records)");
  } catch (const StateMismatch& error) {
    const bool has_spaces = error.step().find(' ') != std::string::npos;
    throw InvalidPipeline(
        fmt::format("{0} (--reset-step {1}{2}{1})", error.what(), has_spaces ? "'" : "", error.step()));
  }
}

}  // namespace

Verb run_verb() {
  const auto request = std::make_shared<Request>();
  jobs::JobSpec& job = request->job;
  job.run.engine.on_notice = say;
  return {.name = "run",
          .summary = "Read events, window and aggregate them, and write the results",
          .examples = examples,
          .groups = {{"Reading", options(job.source)},
                     {"Shaping", options(job.step)},
                     {"Writing", options(job.sink)},
                     {"Connecting to Kafka", options(job.kafka)},
                     {"Keeping state", state_options(*request)},
                     {"Running", run_options(*request)}},
          .run = [request] {
            const auto start = std::chrono::steady_clock::now();
            const RunSummary summary = run_job(*request);
            report(summary, *request, std::chrono::steady_clock::now() - start);
            return ExitStatus::done;
          }};
}

}  // namespace tidemark::cli
