#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "checkpoint/checkpointer.hpp"
#include "graph/graph.hpp"
#include "monitoring/monitor.hpp"
#include "runtime/run_control.hpp"
#include "time/pacer.hpp"

namespace tidemark::detail {

struct RunSettings {
  std::size_t threads = 1;
  std::size_t batch_size = 1;
  Pacer pacer;
  Notify notify;
  Monitor& monitor;
  const Clock& clock;
  Checkpointer* checkpointer = nullptr;  ///< The checkpointer is null unless the run has state.
  std::function<void()> sources_opened;  ///< This is called before any input is read.
  /// The run ends once the sources are open and their splits have found their places.
  bool is_dry_run = false;
};

/// Reads the graph's sources through its plan until they end or `control` asks to. All its threads have ended
/// when it returns or throws. The run's last snapshot, if it has one, is left to the caller to complete.
[[nodiscard]] std::unique_ptr<Snapshot> coordinate(Graph& graph, const TaskPlan& plan, RunControl& control,
                                                   const RunSettings& settings);

}  // namespace tidemark::detail
