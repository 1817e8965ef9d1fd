#pragma once

#include <vector>

#include "bind/context.hpp"
#include "bind/relation.hpp"
#include "blame.hpp"

namespace tidemark::jobs {

/// The columns that `items` choose from `records`, whose `flow` this is. `blame` is the step's.
[[nodiscard]] Relation select(const std::vector<Parsed<Assignment>>& items, BindContext& records,
                              const Flow& flow, const Blame& blame);

}  // namespace tidemark::jobs
