#pragma once

#include <memory>

#include "plan/plan.hpp"

namespace tidemark::jobs {

/// All of a step's aggregates, as the engine takes them. A pane is a row of the key's fields, and then a
/// value for each. If it `takes_table` and all its aggregates can, it subtracts retractions. Any other step
/// with retractions keeps its rows, which is what checkpoints have for those.
[[nodiscard]] std::unique_ptr<tidemark::detail::Aggregator> make_aggregator(const plan::Group& group,
                                                                            bool takes_table);

/// Keeps a window's best rows. A pane is a `std::vector<Row>`, best first.
[[nodiscard]] std::unique_ptr<tidemark::detail::Aggregator> make_top_aggregator(const plan::Top& top);

}  // namespace tidemark::jobs
