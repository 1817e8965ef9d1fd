#pragma once

#include <memory>

#include "state/keyed_operator.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// Makes an operator that keeps a cell of state and timers for each key and window, and calls `handler` for
/// them. Both references must outlive it.
[[nodiscard]] std::unique_ptr<KeyedOperator> make_stateful_operator(const WindowingStrategy& strategy,
                                                                    const Handler& handler,
                                                                    ShardContext& shard);

}  // namespace tidemark::detail
