#include "checks.hpp"
#include "refuse.hpp"

namespace tidemark::jobs {
namespace {

void require(bool holds, std::string_view remedy) {
  if (!holds) refuse("{}", remedy);
}

void check_event_time(const JobSpec& job) {
  const SourceSpec& source = job.source;
  const auto needs_time = [&](bool given, std::string_view option) {
    if (given && !source.time) refuse("--{} needs event times; name their field with --time", option);
  };
  needs_time(job.step.windowing.is_windowed(), "window");
  needs_time(job.step.dedupe.has_value(), "dedupe");
  needs_time(source.watermark_delay.has_value(), "watermark-delay");
  needs_time(source.time_range.has_value(), "time-range");
  needs_time(!source.time_format.empty() && !source.arrival, "time-format");
  require(source.arrival || !source.arrival_format,
          "--arrival-format needs arrival times; name their field with --arrival");
}

void check_top(const JobSpec& job) {
  const WindowingSpec& windowing = job.step.windowing;
  const Firing& firing = windowing.firing;
  require(
      !make_windows(windowing, job.source.zone)->merges(),
      "--top ranks the keys of one window, but each session is one key's own; use another kind of --window");
  const bool takes_late_records =
      job.source.watermark_delay && windowing.is_windowed() && firing.allowed_lateness > Duration{};
  const bool fires_again = takes_late_records || firing.trigger.value_or(Trigger{}) != Trigger{};
  require(!fires_again || firing.mode == Mode::retracting,
          "--top would rank a key once for each of its panes; use --mode retracting, so that a pane replaces "
          "the last");
}

}  // namespace

void check_options(const JobSpec& job) {
  const StepSpec& step = job.step;
  require(!job.source.inputs.empty(),
          "there is nothing to read; give --input FILE, or --input - for standard input");
  check_event_time(job);
  require(step.dedupe.has_value() == step.dedupe_within.has_value(),
          "--dedupe and --dedupe-within go together, as in --dedupe id --dedupe-within 10m");
  require(step.top.has_value() == step.by.has_value(),
          "--top and --by go together, as in --top 10 --by count");
  require(!step.aggregates.empty() || !(step.having || step.top),
          "--having and --top work on aggregates; add --agg, or filter records with --where");
  if (step.top) check_top(job);
  for (const auto& path : {job.sink.late_output, job.sink.bad_output}) {
    if (path && format_of(*path) == Format::text) {
      refuse("{} would be text, which keeps no fields apart; name a .jsonl or .csv file", *path);
    }
  }
}

void warn_of_surprises(const JobSpec& job, const Notify& notify) {
  const std::string& output = job.sink.output;
  const bool has_extension = output.find('.', output.rfind('/') + 1) != std::string::npos;
  if (has_extension && !job.sink.format.format && !format_of(output)) {
    notify(fmt::format("writing {} as JSON Lines; --output-format changes that", output));
  }
  const SourceSpec& source = job.source;
  if (!source.arrival && source.max_future && source.max_future != SourceSpec{}.max_future) {
    notify(
        "--max-future has no effect without --arrival; to refuse wrong clocks without one, use --time-range");
  }
}

}  // namespace tidemark::jobs
