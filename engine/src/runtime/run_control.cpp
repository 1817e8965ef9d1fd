#include "runtime/run_control.hpp"

#include <algorithm>

namespace tidemark::detail {

void RunControl::request(Request request) {
  const std::scoped_lock lock{mutex_};
  requested_ = std::max(request, requested_.load());
  if (executor_ != nullptr) executor_->wake();
}

void RunControl::attach(Executor* executor) {
  const std::scoped_lock lock{mutex_};
  executor_ = executor;
}

void RunControl::wake() { request(Request::none); }

void RunControl::publish(const std::vector<WatermarkStatus>& status) {
  const std::scoped_lock lock{mutex_};
  status_ = status;
}

std::vector<WatermarkStatus> RunControl::status() const {
  const std::scoped_lock lock{mutex_};
  return status_;
}

void RunControl::begin_summary(const Graph& graph, RunSummary earlier) {
  const std::scoped_lock lock{mutex_};
  const std::vector<StepSummary> earlier_steps = std::exchange(earlier.steps, {});
  summary_ = std::move(earlier);
  summary_.read_earlier = summary_.read;
  for (const auto& node : graph.nodes()) {
    const auto step = std::ranges::find(earlier_steps, node->name, &StepSummary::name);
    summary_.steps.push_back(step == earlier_steps.end() ? StepSummary{node->name} : *step);
  }
}

void RunControl::note_interrupted() {
  const std::scoped_lock lock{mutex_};
  summary_.interrupted = true;
}

void RunControl::retire(Round& round, bool succeeded) {
  {
    const std::scoped_lock lock{mutex_};
    summary_.read += std::exchange(round.read, 0);
    summary_.bad += std::exchange(round.bad, 0);
    round.tracker.count_fates(summary_);
    summary_.filtered = summary_.read - summary_.accepted - summary_.late - summary_.bad;
    if (round.leap) summary_.largest_leap = std::exchange(round.leap, std::nullopt);
    for (std::size_t node = 0; node < round.counts.size(); ++node) {
      const StepSummary counts = std::exchange(round.counts[node], {});
      using S = StepSummary;
      for (const auto count : {&S::in, &S::accepted, &S::filtered, &S::late, &S::bad,
                               &S::late_in_some_windows, &S::panes, &S::retractions}) {
        summary_.steps[node].*count += counts.*count;
      }
      summary_.panes += counts.panes;
      summary_.retractions += counts.retractions;
    }
  }
  for (Batch& batch : round.batches) batch.clear();
  round.tracker.clear();
  for (NodeReport& report : round.reports) {
    report.drops.clear();
    report.dropped_at.clear();
  }
  for (std::vector<SourceEvent>& events : round.events) events.clear();
  for (const auto& [chunk, items_taken] : round.chunks) {
    if (succeeded && items_taken > 0) chunk->processed(items_taken);
  }
  round.chunks.clear();
}

RunSummary RunControl::summary() const {
  const std::scoped_lock lock{mutex_};
  RunSummary summary = summary_;
  std::erase_if(summary.steps, [](const StepSummary& step) { return step.name.empty(); });
  return summary;
}

}  // namespace tidemark::detail
