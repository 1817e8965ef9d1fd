#include <fmt/core.h>

#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::jobs {
namespace {

std::string_view consequence_of_failing(const RunSpec& spec) {
  return spec.engine.state ? "the output ends at the last checkpoint" : "no output file was replaced";
}

RunSummary run_within_limit(Pipeline& pipeline, const RunOptions& options, const RunSpec& spec) try {
  return pipeline.run(options);
} catch (const TooManyDrops& error) {
  std::string message = explain(error, options.max_dropped, consequence_of_failing(spec));
  const RunSummary summary = pipeline.progress();
  if (error.rule() == TooManyDrops::Rule::limit && summary.all_late() > 0 && summary.largest_leap)
    message += "; " + describe(*summary.largest_leap);
  throw Error(message);
}

}  // namespace

std::string explain(const TooManyDrops& error, std::optional<double> max_dropped,
                    std::string_view consequence) {
  if (error.rule() == TooManyDrops::Rule::nearly_all_bad) {
    return fmt::format("{}; {}. Mend the cause, or give --max-dropped 100% to go on past them",
                       error.finding(), consequence);
  }
  return fmt::format("{}, which is more than --max-dropped {:g}%; {}. Mend the cause, or raise the limit",
                     error.finding(), 100 * max_dropped.value_or(0), consequence);
}

void check_some_usable(const RunSummary& summary, std::string_view consequence) {
  if (summary.read == 0 || summary.bad < summary.read) return;
  throw Error(fmt::format(
      "every record is bad ({} read); {}. --on-bad stop shows why, and --max-dropped 100% accepts it",
      summary.read, consequence));
}

RunSummary run(Pipeline& pipeline, const RunSpec& spec) {
  // The summary's file is opened at once, so that a wrong path wastes no run. But a standby must leave all
  // outputs alone.
  const bool may_stand_by = spec.engine.state && spec.engine.state->standby;
  auto summary_file = spec.summary && !may_stand_by ? sinks::detail::open_output(*spec.summary) : nullptr;
  bool is_summarized = false;
  const auto summarize = [&](const RunSummary& summary) {
    if (!spec.summary || summary.only_stood_by || std::exchange(is_summarized, true)) return;
    if (!summary_file) summary_file = sinks::detail::open_output(*spec.summary);
    summary_file->write(to_string(to_value(summary)) + '\n');
    summary_file->prepare();
  };
  RunOptions options = spec.engine;
  if (spec.max_dropped) options.max_dropped = spec.max_dropped;
  options.before_commit = [&](const RunSummary& summary) {
    const bool may_go_on = spec.engine.state && summary.interrupted;
    if (!options.max_dropped && !may_go_on) check_some_usable(summary, consequence_of_failing(spec));
    summarize(summary);
    if (spec.engine.before_commit) spec.engine.before_commit(summary);
  };
  RunSummary summary = run_within_limit(pipeline, options, spec);
  summarize(summary);  // A job that had finished has no commit to come before.
  if (summary_file) summary_file->commit();
  return summary;
}

}  // namespace tidemark::jobs
