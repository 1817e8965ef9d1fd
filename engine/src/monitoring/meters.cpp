#include "monitoring/meters.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

constexpr std::size_t most_sample_bytes = 65'536;

constexpr const auto& bounds = LatenessHistogram::bounds;

/// Each bound is at least twice the one before, so a number's width leaves only one to compare it with.
constexpr auto first_bucket_by_width = [] {
  std::array<std::uint8_t, 64> first{};
  for (std::size_t width = 1; width < first.size(); ++width) {
    const auto* bound = std::ranges::lower_bound(bounds, Duration{std::int64_t{1} << (width - 1)});
    first.at(width) = static_cast<std::uint8_t>(std::min(bound, bounds.end() - 1) - bounds.begin());
  }
  return first;
}();

void add_lateness(const Round& round, const SourceNode& source, LatenessHistogram& histogram) {
  const TimeRules rules = source.time_rules();
  if (rules.is_batch()) return;
  const Duration delay = rules.delay.value_or(Duration{});
  const std::vector<Timestamp>& watermarks = round.watermarks[source.outputs.front().watermark];
  const Stamps& records = round.batches[source.outputs.front().batch];
  std::uint64_t in_order = records.size();
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Duration needed = watermarks[records.moments[i].step()] + delay - records.times[i];
    if (needed <= Duration{}) continue;
    --in_order;
    const std::size_t first =
        first_bucket_by_width[std::bit_width(static_cast<std::uint64_t>(needed.count()))];
    ++histogram.counts[first + (needed > bounds[first] ? 1 : 0)];
    histogram.behind_watermark += needed > delay ? 1 : 0;
    histogram.most = std::max(histogram.most, needed);
    histogram.sum += needed;
  }
  histogram.counts.front() += in_order;
}

void add_stage(const Round& round, const Stage& stage, StepStatus& status) {
  status.watermark = stage.flushed() ? max_time : round.watermarks[stage.inputs.front().watermark].back();
  status.keys = round.reports[stage.index].keys;
  status.panes_by_timing = stage.panes_by_timing;
}

void keep(DropSample sample, std::vector<DropSample>& kept) {
  sample.size = sample.bytes.size();
  if (sample.size > most_sample_bytes) sample.bytes = sample.bytes.substr(0, most_sample_bytes);
  if (kept.size() == DropSamples::most) kept.erase(kept.begin());
  kept.push_back(std::move(sample));
}

}  // namespace

Meters::Meters(const Graph& graph, TaskPlan& plan, const Clock& clock) : graph_(graph) {
  for (const auto& node : graph.nodes()) {
    meters_.emplace_back(clock);
    const auto* stage = dynamic_cast<const Stage*>(node.get());
    if (stage != nullptr && stage->keyed_state() != nullptr) meters_[node->index].status.keys = 0;
    for (const std::size_t task : node->tasks) {
      std::function<void(Round&)>& run = plan.tasks[task].run;
      const Node* const measured = task == node->tasks.back() ? node.get() : nullptr;
      run = [untimed = std::move(run), &meter = meters_[node->index], measured](Round& round) {
        const Stopwatch::Lap lap{meter.busy};
        untimed(round);
        if (measured != nullptr) meter.measure(*measured, round);
      };
    }
  }
  plan.add_last([this](const Round& round) { sample_drops(round); });
}

void Meters::resume(const Manifest& manifest, const History& history) {
  for (const auto& node : graph_.nodes()) {
    const auto saved = manifest.steps.find(node->name);
    if (!node->is_stage() || saved == manifest.steps.end()) continue;
    Meter& meter = meters_[node->index];
    const std::scoped_lock lock{meter.mutex};
    const auto progress = history.stages.find(node->name);
    if (progress != history.stages.end()) meter.status.watermark = progress->second.watermark;
    if (meter.status.keys) meter.status.keys = saved->second.keys;
    meter.status.panes_by_timing = downcast<const Stage>(*node).panes_by_timing;
  }
}

void Meters::Meter::measure(const Node& node, const Round& round) {
  const std::scoped_lock lock{mutex};
  if (node.is_stage()) add_stage(round, downcast<const Stage>(node), status);
  if (node.role() == Role::source) add_lateness(round, downcast<const SourceNode>(node), lateness);
}

void Meters::sample_drops(const Round& round) {
  const std::scoped_lock lock{samples_mutex_};
  for (const auto& node : graph_.nodes()) {
    round.reports[node->index].drops.for_each_latest([&](const Drop& drop) {
      keep({node->name, drop.origin.place(), drop.origin.bytes(), drop.reason, drop.time, drop.watermark},
           node->is_stage() ? late_ : bad_);
    });
    if (!node->rejects || round.counts[node->index].bad == 0) continue;
    const std::span rejected{values_of<BadRecord>(*round.batches[node->outputs[1].batch].own).values};
    for (const BadRecord& bad : rejected.last(std::min(rejected.size(), DropSamples::most)))
      keep({node->name, bad.place, bad.bytes, bad.reason}, bad_);
  }
}

void Meters::read_into(LiveStatus& status) const {
  for (const auto& node : graph_.nodes()) {
    const Meter& meter = meters_[node->index];
    const std::scoped_lock lock{meter.mutex};
    for (InputStatus& input : status.inputs) {
      if (input.name == node->name) input.lateness = meter.lateness;
    }
    for (StepStatus& step : status.steps) {
      if (step.counts.name != node->name) continue;
      const Stopwatch::Reading busy = meter.busy.read();
      step = {step.counts,       busy.total,
              busy.present,      meter.status.watermark,
              meter.status.keys, meter.status.panes_by_timing};
    }
  }
  const std::scoped_lock lock{samples_mutex_};
  status.late_samples = late_;
  status.bad_samples = bad_;
}

}  // namespace tidemark::detail
