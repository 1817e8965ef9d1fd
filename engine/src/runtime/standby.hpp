#pragma once

#include <memory>

#include "graph/graph.hpp"
#include "monitoring/monitor.hpp"
#include "runtime/run_control.hpp"
#include "storage/directory.hpp"

namespace tidemark::detail {

/// A run that waits for its state directory. It opens no source and no sink meanwhile.
struct Standby {
  const Graph& graph;
  const StateOptions& options;
  const RunControl& control;
  Monitor& monitor;
  Notify notify;
  const Clock& clock;

  /// Returns the directory's store once no other run has it, or null if this run is asked to end first.
  /// Throws as soon as it can tell that the graph does not match the state.
  [[nodiscard]] std::unique_ptr<Store> wait(const Lease& lease) const;

 private:
  /// Compares the graph with the last checkpoint. Returns false if there is none to compare with yet.
  [[nodiscard]] bool compare_with_state(const Lease& lease) const;
};

}  // namespace tidemark::detail
