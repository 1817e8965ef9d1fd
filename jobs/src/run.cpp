#include <fmt/core.h>

#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::jobs {
namespace {

void check_drops(const RunSummary& summary, double most) {
  const std::uint64_t dropped = summary.late + summary.bad;
  // 0.7% has no exact double, yet 7 of 1,000 are no more than that.
  constexpr double rounding = 1 + 1e-15;
  if (static_cast<double>(dropped) <= most * static_cast<double>(summary.read) * rounding) return;
  std::string message = fmt::format(
      "dropped {}, {} late and {} bad, which is more than --max-dropped {:g}%; no output file was replaced",
      describe_drops(summary), summary.late, summary.bad, 100 * most);
  if (summary.late > 0 && summary.largest_leap) message += "; " + describe(*summary.largest_leap);
  throw Error(message);
}

}  // namespace

RunSummary run(Pipeline& pipeline, const RunSpec& spec) {
  const auto summary_file = spec.summary ? io::detail::open_output(*spec.summary) : nullptr;
  RunOptions options = spec.engine;
  options.before_commit = [&](const RunSummary& summary) {
    if (spec.max_dropped) check_drops(summary, *spec.max_dropped);
    if (summary_file) {
      summary_file->write(to_string(to_value(summary)) + '\n');
      summary_file->prepare();
    }
    if (spec.engine.before_commit) spec.engine.before_commit(summary);
  };
  RunSummary summary = pipeline.run(options);
  if (summary_file) summary_file->commit();
  return summary;
}

}  // namespace tidemark::jobs
