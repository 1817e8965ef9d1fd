#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "functions/expression.hpp"

namespace tidemark::jobs::plan {

/// Gives a position its values.
struct Compute {
  std::size_t position;
  Expression value;
};

/// Makes a row for each item of a list.
struct Explode {
  std::string name;
  Expression list;
  std::size_t item;                  ///< The item's position.
  std::vector<Compute> derivations;  ///< The derived fields that depend on the item.
};

/// All that a step computes from one record alone, in the order of these members. A source runs it as it
/// decodes, so whatever can go wrong with a record does so while its place is known.
struct Projection {
  std::vector<Compute> derivations;
  std::vector<Explode> explodes;
  std::optional<Expression> condition;
  std::vector<Expression> checks;  ///< These only find the records that are bad.
  std::vector<Compute> preparations;

  /// The positions that make a row of the result. If there are none, it has them all.
  std::vector<std::size_t> outputs;

  /// Where a source keeps the rows that `explodes` make of each record, end to end in a list, until the
  /// record has been merged.
  std::size_t waiting = 0;

  [[nodiscard]] bool can_filter() const { return condition || !explodes.empty(); }
  [[nodiscard]] bool is_idle() const {
    return !can_filter() && derivations.empty() && checks.empty() && preparations.empty();
  }
};

}  // namespace tidemark::jobs::plan
