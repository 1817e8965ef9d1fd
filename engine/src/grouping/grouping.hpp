#pragma once

#include <memory>

#include "state/keyed_operator.hpp"
#include "tidemark/detail/steps.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// What all the shards of a grouping share.
struct Grouping {
  Strategy strategy;
  std::shared_ptr<const Aggregator> aggregator;
  bool assigns_windows = false;  ///< Else each element brings its own.
  Gaps gaps = Gaps::left;
};

/// Whether its overlapping windows share slices.
[[nodiscard]] bool is_sliced(const Grouping& grouping);

[[nodiscard]] std::unique_ptr<KeyedOperator> make_window_operator(const Grouping& grouping,
                                                                  ShardContext& shard);

}  // namespace tidemark::detail
