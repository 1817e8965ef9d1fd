#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tidemark/jobs/summary.hpp"

namespace tidemark::jobs {
namespace {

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
