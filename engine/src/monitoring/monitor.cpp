#include "monitoring/monitor.hpp"

#include <algorithm>

#include "checkpoint/checkpointer.hpp"
#include "monitoring/listeners.hpp"
#include "monitoring/meters.hpp"
#include "monitoring/outline.hpp"

namespace tidemark::detail {
namespace {

void grow_older(InputStatus& input, Seconds by) {
  input.unmoved_for += by;
  for (SplitStatus& split : input.splits) {
    split.unmoved_for += by;
    if (split.state == SplitStatus::State::quiet || split.state == SplitStatus::State::idle)
      split.quiet_for += by;
  }
}

}  // namespace

Monitor::Monitor(const Clock& clock) : clock_(clock) {}
Monitor::~Monitor() = default;

void Monitor::begin(const Graph& graph, TaskPlan& plan, const RunOptions& options) {
  const std::scoped_lock lock{mutex_};
  began_ = checkpointed_ = clock_.steady_time();
  threads_ = plan.shards;
  unlisted_ = unlisted_steps(graph);
  if (options.state) checkpoint_ = 0;
  if (options.measure) meters_ = std::make_unique<Meters>(graph, plan, clock_);
  if (options.trace) plan_trace(*options.trace, graph, plan);
  if (options.on_record) plan_sightings(options.on_record, graph, plan);
}

void Monitor::resume(const Checkpointer& checkpointer) {
  const Manifest& last = checkpointer.last();
  if (last.number == 0) return;
  if (meters_) meters_->resume(last, read_history(checkpointer.store()));
  const std::scoped_lock lock{mutex_};
  checkpoint_ = last.number;
  // The steady clock counts nanoseconds, and so spans only a few centuries.
  constexpr Duration oldest = std::chrono::years{100};
  checkpointed_ = clock_.steady_time() - std::clamp(clock_.system_time() - last.taken_at, Duration{}, oldest);
}

void Monitor::fail() {
  if (const std::scoped_lock lock{mutex_}; !ended_) failure_ = describe_current_exception();
  enter(LiveStatus::Phase::failed);
}

void Monitor::enter(LiveStatus::Phase phase) {
  const std::scoped_lock lock{mutex_};
  if (ended_) return;
  phase_ = phase;
  if (phase >= LiveStatus::Phase::finished) ended_ = clock_.steady_time();
}

void Monitor::note_checkpoint(std::uint64_t number) {
  const std::scoped_lock lock{mutex_};
  checkpoint_ = number;
  checkpointed_ = clock_.steady_time();
}

void Monitor::publish(std::vector<InputStatus> inputs, SteadyTime as_of) {
  const std::scoped_lock lock{mutex_};
  inputs_.swap(inputs);
  published_ = as_of;
}

Counter Monitor::counter(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  return counters_[name];
}

LiveStatus Monitor::status(RunSummary summary) const {
  const std::scoped_lock lock{mutex_};
  const SteadyTime now = ended_.value_or(clock_.steady_time());
  const Stopwatch::Reading held_back = held_back_.read();
  LiveStatus status{.phase = phase_,
                    .taken_at = clock_.system_time(),
                    .uptime = now - began_.value_or(now),
                    .threads = threads_,
                    .held_back = held_back.total,
                    .held_back_for = held_back.present,
                    .summary = std::move(summary),
                    .inputs = inputs_,
                    .failure = failure_};
  for (InputStatus& input : status.inputs) grow_older(input, now - published_);
  for (const StepSummary& counts : status.summary.steps) {
    if (!unlisted_.contains(counts.name)) status.steps.push_back({counts});
  }
  if (meters_) meters_->read_into(status);
  if (checkpoint_) status.checkpoint = {*checkpoint_, now - checkpointed_};
  for (const auto& [name, counter] : counters_) status.counters[name] = counter.value();
  return status;
}

}  // namespace tidemark::detail
