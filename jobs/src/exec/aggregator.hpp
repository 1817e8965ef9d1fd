#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "functions/aggregates/aggregate.hpp"

namespace tidemark::jobs {

/// All of a step's aggregates, as the engine takes them. A pane is a row of the key's fields, of which there
/// are `key_width`, and then a value for each. Unless it `may_subtract`, a step with retractions keeps its
/// rows, which is what checkpoints have for those that do not read a table.
[[nodiscard]] std::unique_ptr<tidemark::detail::Aggregator> make_aggregator(
    const std::vector<std::shared_ptr<const Aggregate>>& aggregates, std::size_t key_width,
    bool may_subtract);

}  // namespace tidemark::jobs
