#pragma once

#include <vector>

#include "bind/context.hpp"
#include "bind/relation.hpp"
#include "tidemark/jobs/diagnostics.hpp"

namespace tidemark::jobs {

/// The columns that `items` choose from `records`, whose `properties` this is. `diagnostics` is the step's.
[[nodiscard]] Relation select(const std::vector<Parsed<Assignment>>& items, BindContext& records,
                              const RowProperties& properties, const Diagnostics& diagnostics);

}  // namespace tidemark::jobs
