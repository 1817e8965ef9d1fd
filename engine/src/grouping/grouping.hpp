#pragma once

#include <memory>

#include "state/keyed_operator.hpp"
#include "tidemark/detail/aggregator.hpp"
#include "tidemark/detail/steps.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// What all the shards of a grouping share.
struct Grouping {
  WindowingStrategy strategy;
  std::shared_ptr<const Aggregator> aggregator;
  bool assigns_windows = false;  ///< If this is false, each element brings its own window.
  Gaps gaps = Gaps::left;
};

/// Whether the grouping's overlapping windows share slices.
[[nodiscard]] bool is_sliced(const Grouping& grouping);

[[nodiscard]] std::unique_ptr<KeyedOperator> make_window_operator(const Grouping& grouping,
                                                                  ShardContext& shard);

/// Adapts an aggregator to an input with retractions. The result knows when all of a window is withdrawn, and
/// keeps the elements if the aggregator cannot undo one. Throws `InvalidPipeline` if they have no codec. A
/// retraction that is `of_table` has another time than its element.
[[nodiscard]] std::unique_ptr<Aggregator> make_retractable(std::unique_ptr<Aggregator> inner,
                                                           bool of_table = false);

}  // namespace tidemark::detail
