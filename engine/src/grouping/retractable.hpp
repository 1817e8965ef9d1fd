#pragma once

#include <memory>

#include "tidemark/detail/aggregator.hpp"

namespace tidemark::detail {

/// Readies an aggregator for an input with retractions: it then knows when all of a window is withdrawn, and
/// one that cannot undo an element keeps its elements instead. Throws `InvalidPipeline` if they have no
/// codec. A retraction that is `of_table` has another time than its element.
[[nodiscard]] std::unique_ptr<Aggregator> make_retractable(std::unique_ptr<Aggregator> inner,
                                                           bool of_table = false);

}  // namespace tidemark::detail
