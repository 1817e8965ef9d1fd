#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "graph/graph.hpp"
#include "monitoring/stopwatch.hpp"
#include "tidemark/live_status.hpp"

namespace tidemark::detail {

/// The measured parts of a run's status. A run that is not measured has none of this in its plan.
class Meters {
 public:
  /// Times the plan's tasks. Each node's last task also measures what the node has made, while that is in the
  /// cache.
  Meters(const Graph& graph, TaskPlan& plan, const Clock& clock);

  /// Starts from the checkpoint that the stages have restored, since no round may come for a long time.
  void resume(const Manifest& manifest, const History& history);

  /// Adds the measurements to the inputs and steps that `status` has. It is safe on any thread.
  void read_into(LiveStatus& status) const;

 private:
  struct alignas(64) Meter {
    explicit Meter(const Clock& clock) : busy(clock) {}

    void measure(const Node& node, const Round& round);

    Stopwatch busy;
    mutable std::mutex mutex;
    StepStatus status;
    LatenessHistogram lateness;
  };

  void sample_drops(const Round& round);

  const Graph& graph_;
  std::deque<Meter> meters_;  ///< There is one meter for each node.
  mutable std::mutex samples_mutex_;
  std::vector<DropSample> late_;
  std::vector<DropSample> bad_;
};

}  // namespace tidemark::detail
