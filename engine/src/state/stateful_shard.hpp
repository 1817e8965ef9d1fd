#pragma once

#include <memory>

#include "state/shard.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// A shard that keeps a cell of state and timers for each key and window, and calls `handler` for them.
/// Both references must outlive it.
[[nodiscard]] std::unique_ptr<Shard> make_stateful_shard(const Strategy& strategy, const Handler& handler,
                                                         bool holds_output);

}  // namespace tidemark::detail
