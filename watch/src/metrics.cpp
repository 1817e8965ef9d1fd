#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include <map>

#include "observation.hpp"

namespace tidemark::watch {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

struct Metric {
  std::string_view name;
  std::string_view type;
  std::string_view help;
};

constexpr Metric records{"records_total", "counter", "Records read, by what became of them in any branch."};
constexpr Metric active{"active", "gauge", "1 while this run does the job's work, and else 0."};
constexpr Metric standby{"standby", "gauge", "1 while this run waits to take over, and else 0."};
constexpr Metric uptime{"uptime_seconds", "gauge", "Time since the run began."};
constexpr Metric held_back{"back_pressure_seconds_total", "counter",
                           "Time that reading waited for later steps."};
constexpr Metric memory{"resident_memory_bytes", "gauge", "Memory that the process holds."};
constexpr Metric state_size{"state_bytes", "gauge", "Size of the state directory."};
constexpr Metric checkpoint_age{"checkpoint_age_seconds", "gauge", "Time since the last checkpoint."};
constexpr Metric own_counter{"user_events_total", "counter", "The pipeline's own counters."};
constexpr Metric source_mark{"watermark_timestamp_seconds", "gauge", "A source's watermark."};
constexpr Metric lag{"watermark_lag_seconds", "gauge", "How far a source's watermark is behind the clock."};
constexpr Metric unmoved{"watermark_unmoved_seconds", "gauge", "Time since a source's watermark last rose."};
constexpr Metric stalled{"watermark_stalled", "gauge",
                         "1 while a source's watermark is stalled, and else 0."};
constexpr Metric unread{"source_unread", "gauge", "Input that a source knows of and has not read."};
constexpr Metric split_mark{"split_watermark_timestamp_seconds", "gauge", "A split's watermark."};
constexpr Metric split_idle{"split_idle", "gauge", "1 while a split is idle, and else 0."};
constexpr Metric split_holds{"split_holds_watermark", "gauge",
                             "1 for the split that the watermark waits for."};
constexpr Metric delay_needed{"lateness_seconds", "histogram",
                              "The watermark delay that each record needed."};
constexpr Metric step_records{"step_records_total", "counter", "A step's input, by what became of it."};
constexpr Metric step_busy{"step_busy_seconds_total", "counter", "Time that threads spent in a step."};
constexpr Metric step_keys{"step_keys", "gauge", "Keys that a step has state for."};
constexpr Metric step_mark{"step_watermark_timestamp_seconds", "gauge", "The watermark at a step's input."};
constexpr Metric panes{"panes_total", "counter", "Panes that a step has fired, by timing."};
constexpr Metric retractions{"retractions_total", "counter", "Panes that a step withdrew."};

std::string escaped(std::string_view label) {
  std::string text = as_utf8(label);
  boost::replace_all(text, "\\", "\\\\");
  boost::replace_all(text, "\"", "\\\"");
  boost::replace_all(text, "\n", "\\n");
  return text;
}

Labels with(Labels labels, std::string_view name, std::string_view value) {
  labels.emplace_back(name, value);
  return labels;
}

/// Takes samples in any order, and keeps those of one metric together, as the format asks.
class Exposition {
 public:
  template <class Number>
  void add(const Metric& metric, const Labels& labels, Number value, std::string_view suffix = {}) {
    std::string& text = families_[metric.name];
    if (text.empty())
      text = fmt::format("# HELP tidemark_{0} {1}\n# TYPE tidemark_{0} {2}\n", metric.name, metric.help,
                         metric.type);
    std::string listed;
    for (const auto& [name, label] : labels)
      listed += fmt::format(R"({}{}="{}")", listed.empty() ? '{' : ',', name, escaped(label));
    text +=
        fmt::format("tidemark_{}{}{}{} {}\n", metric.name, suffix, listed, listed.empty() ? "" : "}", value);
  }

  void add_time(const Metric& metric, const Labels& labels, Timestamp time) {
    if (is_finite(time)) add(metric, labels, Seconds{time.time_since_epoch()}.count());
  }

  void add_fates(const Metric& metric, const Labels& labels, const StepSummary& counts) {
    add(metric, with(labels, "fate", "accepted"), counts.accepted);
    add(metric, with(labels, "fate", "filtered"), counts.filtered);
    add(metric, with(labels, "fate", "late"), counts.late);
    add(metric, with(labels, "fate", "bad"), counts.bad);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

void add_lateness(Exposition& out, const Labels& source, const LatenessHistogram& histogram) {
  constexpr const auto& bounds = LatenessHistogram::bounds;
  std::uint64_t so_far = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    so_far += histogram.counts[i];
    const std::string bound = i < bounds.size() ? fmt::format("{}", Seconds{bounds[i]}.count()) : "+Inf";
    out.add(delay_needed, with(source, "le", bound), so_far, "_bucket");
  }
  out.add(delay_needed, source, histogram.sum.count(), "_sum");
  out.add(delay_needed, source, so_far, "_count");
}

void add_input(Exposition& out, const InputStatus& input, const Diagnosis& diagnosis, Timestamp now) {
  const Labels source{{"source", input.name}};
  out.add(stalled, source, diagnosis.stalled ? 1 : 0);
  if (const auto& progress = input.progress)
    out.add(unread, with(source, "unit", progress->unit), progress->total - progress->read);
  if (input.batch) return;
  out.add_time(source_mark, source, input.watermark);
  if (is_finite(input.watermark)) out.add(lag, source, Seconds{now - input.watermark}.count());
  out.add(unmoved, source, input.unmoved_for.count());
  add_lateness(out, source, input.lateness);
  for (std::size_t i = 0; i < input.splits.size(); ++i) {
    const Labels split = with(source, "split", input.splits[i].name);
    out.add_time(split_mark, split, input.splits[i].watermark);
    out.add(split_idle, split, input.splits[i].state == SplitStatus::State::idle ? 1 : 0);
    out.add(split_holds, split, input.holder == i ? 1 : 0);
  }
}

void add_step(Exposition& out, const StepStatus& status) {
  const Labels step{{"step", status.counts.name}};
  out.add_fates(step_records, step, status.counts);
  out.add(step_busy, step, status.busy.count());
  if (status.watermark) out.add_time(step_mark, step, *status.watermark);
  if (!status.keys) return;
  out.add(step_keys, step, *status.keys);
  out.add(retractions, step, status.counts.retractions);
  for (const Timing timing : {Timing::early, Timing::on_time, Timing::late})
    out.add(panes, with(step, "timing", to_string(timing)),
            status.panes_by_timing.at(static_cast<std::size_t>(timing)));
}

}  // namespace

std::string metrics_text(const Observation& observation) {
  const LiveStatus& run = observation.run;
  Exposition out;
  out.add(active, {}, is_active(run.phase) ? 1 : 0);
  out.add(standby, {}, run.phase == LiveStatus::Phase::standby ? 1 : 0);
  // Until the state is read, zeros would make the counts of all earlier runs look like a burst of new
  // records.
  if (!run.steps.empty())
    out.add_fates(records, {},
                  StepSummary{.accepted = run.summary.accepted,
                              .filtered = run.summary.filtered,
                              .late = run.summary.all_late(),
                              .bad = run.summary.all_bad()});
  out.add(uptime, {}, run.uptime.count());
  out.add(held_back, {}, run.held_back.count());
  out.add(memory, {}, observation.memory_bytes);
  if (observation.state_bytes) out.add(state_size, {}, *observation.state_bytes);
  if (run.checkpoint) out.add(checkpoint_age, {}, run.checkpoint->age.count());
  for (std::size_t i = 0; i < run.inputs.size(); ++i)
    add_input(out, run.inputs[i], observation.diagnoses[i], run.taken_at);
  for (const StepStatus& step : run.steps) add_step(out, step);
  for (const auto& [name, count] : run.counters) out.add(own_counter, {{"name", name}}, count);
  return out.text();
}

}  // namespace tidemark::watch
