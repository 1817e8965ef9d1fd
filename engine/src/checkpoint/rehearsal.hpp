#pragma once

#include <memory>
#include <string>
#include <vector>

#include "checkpoint/checkpointer.hpp"

// What `Pipeline::check` does where a run would change something.

namespace tidemark::detail {

/// Opens the state to read. An empty store stands in for one that no run has made yet.
[[nodiscard]] std::shared_ptr<Store> store_to_rehearse(const StateOptions& options);

/// Says what a run would keep and what it would start, a line for each. Nothing if there is no checkpoint.
[[nodiscard]] std::vector<std::string> forecast(const Graph& graph, const Checkpointer& checkpointer);

/// Throws what opening the sinks would. Tells `notify` of those that it could not ask.
void rehearse_sinks(const Graph& graph, const Checkpointer& checkpointer, const Notify& notify);

}  // namespace tidemark::detail
