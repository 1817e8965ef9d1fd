#pragma once

#include <memory>
#include <string>
#include <vector>

#include "checkpoint/checkpointer.hpp"

// A dry run: what `Pipeline::check` does where a run would change something.

namespace tidemark::detail {

/// Opens the state to read. An empty store stands in for one that no run has made yet.
[[nodiscard]] std::shared_ptr<Store> store_for_dry_run(const StateOptions& options);

/// Says what a run would keep and what it would start, a line for each. There are no lines if there is no
/// checkpoint.
[[nodiscard]] std::vector<std::string> forecast(const Graph& graph, const Checkpointer& checkpointer);

/// Throws what opening the sinks would. Tells `notify` of the sinks that it could not ask.
void dry_run_sinks(const Graph& graph, const Checkpointer& checkpointer, const Notify& notify);

}  // namespace tidemark::detail
