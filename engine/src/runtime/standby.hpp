#pragma once

#include <memory>

#include "runtime/control.hpp"
#include "runtime/graph.hpp"
#include "storage/directory.hpp"
#include "watch/monitor.hpp"

namespace tidemark::detail {

/// A run that waits for its state directory. It opens no source and no sink meanwhile.
struct Standby {
  const Graph& graph;
  const StateOptions& options;
  const Control& control;
  Monitor& monitor;
  Notify notify;

  /// Returns the directory's store once no other run has it, or null if this run is asked to end first.
  /// Throws as soon as it can tell that the graph does not match the state.
  [[nodiscard]] std::unique_ptr<Store> wait(const Lease& lease) const;

 private:
  /// Returns false if there is no checkpoint to compare with yet.
  [[nodiscard]] bool compare_with_state(const Lease& lease) const;
};

}  // namespace tidemark::detail
