#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "checkpoint/checkpointer.hpp"
#include "runtime/control.hpp"
#include "runtime/graph.hpp"
#include "time/pacer.hpp"
#include "watch/monitor.hpp"

namespace tidemark::detail {

struct RunSettings {
  std::size_t threads = 1;
  std::size_t batch_size = 1;
  Pacer pacer;
  Notify notify;
  Monitor& monitor;
  Checkpointer* checkpointer = nullptr;  ///< If the run has state.
  std::function<void()> sources_opened;  ///< Called before any input is read.
  bool is_rehearsal = false;             ///< It ends after that, once the splits have found their places.
};

/// Reads the graph's sources through its plan until they end or `control` asks to. All its threads have ended
/// when it returns or throws. The run's last snapshot, if it has one, is left to the caller to complete.
[[nodiscard]] std::unique_ptr<Snapshot> coordinate(Graph& graph, const Plan& plan, Control& control,
                                                   const RunSettings& settings);

}  // namespace tidemark::detail
