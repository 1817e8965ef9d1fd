#include "tidemark/jobs/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tidemark::jobs {
namespace {

Value number(std::uint64_t count) { return Value::integer(static_cast<std::int64_t>(count)); }

std::string grouped(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

/// `3 late`, or `3 late (1 in a branch)`.
std::string tally_of(std::uint64_t all, std::uint64_t lost_to_all, std::string_view fate) {
  return fmt::format("{} {}{}", grouped(all), fate,
                     all > lost_to_all ? " (" + grouped(all - lost_to_all) + " in a branch)" : "");
}

template <class Summary>
void add_fates(std::vector<Member>& members, const Summary& summary) {
  members.insert(members.end(), {{"accepted", number(summary.accepted)},
                                 {"filtered", number(summary.filtered)},
                                 {"late", number(summary.late)},
                                 {"bad", number(summary.bad)},
                                 {"panes", number(summary.panes)},
                                 {"retractions", number(summary.retractions)}});
}

Value step_to_value(const StepSummary& step) {
  std::vector<Member> members{{"name", Value::text(step.name)}, {"in", number(step.in)}};
  add_fates(members, step);
  members.push_back({"late_in_some_windows", number(step.late_in_some_windows)});
  return Value::object(std::move(members));
}

Value leap_to_value(const WatermarkLeap& leap) {
  return Value::object({{"place", Value::text(to_string(leap.place))},
                        {"from", Value::text(to_string(leap.from))},
                        {"to", Value::text(to_string(leap.to))}});
}

template <class Integer>
Value number(Integer count) {
  return Value::integer(static_cast<std::int64_t>(count));
}

bool is_finite(Timestamp time) { return time > min_time && time < max_time; }

Value time_or_null(Timestamp time) { return is_finite(time) ? Value::text(to_string(time)) : Value{}; }

template <class Item>
Value list_of(const std::vector<Item>& items, Value (*convert)(const Item&)) {
  std::vector<Value> values(items.size());
  std::ranges::transform(items, values.begin(), convert);
  return Value::list(std::move(values));
}

Value split_to_value(const SplitReport& split) {
  return Value::object({{"name", Value::text(split.name)},
                        {"offset", number(split.position.offset)},
                        {"count", number(split.position.count)},
                        {"watermark", time_or_null(split.watermark)},
                        {"ended", Value::boolean(split.ended)}});
}

Value source_to_value(const SourceReport& source) {
  return Value::object({{"name", Value::text(source.name)},
                        {"watermark", time_or_null(source.watermark)},
                        {"finished", Value::boolean(source.finished)},
                        {"splits", list_of(source.splits, split_to_value)}});
}

Value step_to_value(const StateSize& step) {
  std::vector<Member> definition;
  for (const auto& [part, text] : step.definition) {
    if (!text.empty()) definition.push_back({part, Value::text(text)});
  }
  return Value::object({{"name", Value::text(step.name)},
                        {"keys", number(step.keys)},
                        {"bytes", number(step.bytes)},
                        {"definition", Value::object(std::move(definition))}});
}

std::string describe_size(std::uint64_t bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < units.size(); ++unit) size /= 1000;
  return fmt::format("{:.1f} {}", size, units.at(unit));
}

std::string describe_progress(Timestamp watermark, bool ended) {
  if (ended) return "ended";
  return is_finite(watermark) ? "watermark " + to_string(watermark) : "no watermark";
}

}  // namespace

Value to_value(const RunSummary& summary) {
  std::vector<Value> stages;
  stages.reserve(summary.steps.size());
  for (const StepSummary& step : summary.steps) stages.push_back(step_to_value(step));
  std::vector<Member> members{{"read", number(summary.read)}};
  add_fates(members, summary);
  members.insert(members.end(),
                 {{"late_in_branches", number(summary.late_in_branches)},
                  {"read_earlier", number(summary.read_earlier)},
                  {"interrupted", Value::boolean(summary.interrupted)},
                  {"largest_leap", summary.largest_leap ? leap_to_value(*summary.largest_leap) : Value{}},
                  {"stages", Value::list(std::move(stages))}});
  return Value::object(std::move(members));
}

std::string describe_counts(const RunSummary& summary) {
  const std::string resumed =
      summary.read_earlier > 0 ? " (resumed after " + grouped(summary.read_earlier) + ')' : "";
  std::string line = fmt::format("{}{}: {} accepted, {} filtered, {}, {}", counted(summary.read, "record"),
                                 resumed, grouped(summary.accepted), grouped(summary.filtered),
                                 tally_of(summary.all_late(), summary.late, "late"),
                                 tally_of(summary.all_bad(), summary.bad, "bad"));
  if (summary.panes > 0) line += "; " + counted(summary.panes, "pane");
  if (summary.retractions > 0) line += ", " + counted(summary.retractions, "retraction");
  return line;
}

std::string describe_drops(const RunSummary& summary) {
  const std::uint64_t dropped = summary.all_late() + summary.all_bad();
  const double percent =
      dropped == 0 ? 0 : 100 * static_cast<double>(dropped) / static_cast<double>(summary.read);
  return fmt::format("{} of {} ({:.3g}%)", grouped(dropped), counted(summary.read, "record"), percent);
}

std::string describe(const WatermarkLeap& leap) {
  return fmt::format("the watermark's largest leap was at {}, from {} to {}", to_string(leap.place),
                     to_string(leap.from), to_string(leap.to));
}

std::string describe(const WatermarkStatus& status) {
  std::string line =
      status.watermark == min_time ? "no watermark yet" : "watermark " + to_string(status.watermark);
  if (status.idle_splits > 0 && status.idle_splits == status.open_splits) return line + ", all input idle";
  if (status.open_splits > 1) line += ", held by " + status.held_by;
  if (status.idle_splits > 0) line += fmt::format(", {} of {} idle", status.idle_splits, status.open_splits);
  return line;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

Value to_value(const StateReport& report) {
  return Value::object({{"job", Value::text(report.job_id)},
                        {"checkpoint", number(report.checkpoint)},
                        {"taken_at", time_or_null(report.taken_at)},
                        {"finished", Value::boolean(report.finished)},
                        {"clock", time_or_null(report.clock)},
                        {"sources", list_of(report.sources, source_to_value)},
                        {"steps", list_of(report.steps, step_to_value)},
                        {"summary", to_value(report.summary)}});
}

std::vector<std::string> describe(const StateReport& report) {
  std::vector<std::string> lines{
      fmt::format("checkpoint {} of job {}, taken at {}", report.checkpoint, report.job_id,
                  to_string(report.taken_at)),
      (report.finished ? "finished after " : "can go on after ") + describe_counts(report.summary)};
  for (const SourceReport& source : report.sources) {
    lines.insert(lines.end(),
                 {"", source.name + ": " + describe_progress(source.watermark, source.finished)});
    for (const SplitReport& split : source.splits) {
      lines.push_back(fmt::format("  {}: offset {}, {}", split.name, split.position.offset,
                                  describe_progress(split.watermark, split.ended)));
    }
  }
  for (const StateSize& step : report.steps) {
    lines.insert(lines.end(), {"", fmt::format("{}: {}, {}", step.name, counted(step.keys, "key"),
                                               describe_size(step.bytes))});
    for (const auto& [part, text] : step.definition) {
      if (!text.empty()) lines.push_back(fmt::format("  {}: {}", part, text));
    }
  }
  return lines;
}

}  // namespace tidemark::jobs
