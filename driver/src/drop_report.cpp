#include "tidemark/driver/drop_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark::driver {
namespace {

/// Where `parts` keep what they drop. Empty if nowhere.
template <class Part>
std::string places_of(const jobs::JobSpec& job, const std::vector<Part>& parts,
                      std::optional<std::string> Part::* output) {
  std::set<std::string> places;
  for (const Part& part : parts) {
    const std::optional<std::string>& address = part.*output;
    if (address && jobs::is_named_place(address)) places.insert(without_password(*address));
    if (!address && jobs::keeps_drops(job)) places.insert(jobs::dropped_directory(job));
  }
  return fmt::to_string(fmt::join(places, ", "));
}

std::string whereabouts(const std::string& places, std::string_view advice) {
  return places.empty() ? std::string(advice) : "see " + places;
}

void report_totals(const RunSummary& summary, const jobs::JobSpec& job) {
  const auto warn = [&](const std::string& line) {
    say_as(Level::warning, "  " + in_terms_of(job.file, line));
  };
  say("WARNING: DROPPED " + jobs::describe_drops(summary));
  if (summary.all_late() > 0) {
    warn(fmt::format("{}: {}; to accept such records, raise --watermark-delay or --lateness",
                     jobs::counted(summary.all_late(), "late record"),
                     whereabouts(late_kept_in(job), "keep them with --late-output FILE")));
    if (summary.largest_leap) say_as(Level::warning, "  " + jobs::describe(*summary.largest_leap));
  }
  if (summary.all_bad() > 0) {
    warn(fmt::format("{}: {}", jobs::counted(summary.all_bad(), "bad record"),
                     whereabouts(bad_kept_in(job), "keep them, with the reasons, with --bad-output FILE")));
  }
}

}  // namespace

std::string late_kept_in(const jobs::JobSpec& job) {
  return places_of(job, job.steps, &jobs::StepSpec::late_output);
}

std::string bad_kept_in(const jobs::JobSpec& job) {
  return places_of(job, job.sources, &jobs::SourceSpec::bad_output);
}

void report_drops(const RunSummary& summary, const jobs::JobSpec& job) {
  if (summary.all_late() + summary.all_bad() > 0) report_totals(summary, job);
  std::uint64_t late_in_steps = 0;
  for (const StepSummary& step : summary.steps) late_in_steps += step.late;
  for (const StepSummary& step : summary.steps) {
    // Where branches differ, the total does not tell which results lack the records.
    if (step.late > 0 && late_in_steps > summary.late)
      say(fmt::format("WARNING: step '{}' dropped {} as late", step.name, jobs::counted(step.late, "row")));
    if (step.late_in_some_windows == 0) continue;
    say(fmt::format("WARNING: {} came too late for some windows, and counted only in the others",
                    jobs::counted(step.late_in_some_windows, "record")));
  }
}

}  // namespace tidemark::driver
