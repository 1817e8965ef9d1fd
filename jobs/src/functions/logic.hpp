#pragma once

#include <cstddef>

#include "functions/conversions.hpp"

namespace tidemark::jobs {

/// One step of `and`, for which `no` is `decisive`, or of `or`. `next(inner)` gives the next operand's
/// truths, for a frame of the rows that are not yet decided.
template <class Next>
void connect(Truths& so_far, Truth decisive, const Frame& frame, const Next& next) {
  const Frame undecided = frame.select(rows_where(so_far, decisive, false));
  if (undecided.size() == 0) return;
  const Truths truths = next(undecided);
  for (std::size_t row = 0; row < truths.size(); ++row) {
    Truth& truth = so_far[undecided.outer_row(row)];
    if (truth != Truth::unknown || truths[row] == decisive) truth = truths[row];
  }
}

/// `values` where `test` is true, and null elsewhere.
[[nodiscard]] Expression only_where(const Expression& test, const Expression& values);

/// Whether each value `is_absent`, or whether it is not.
[[nodiscard]] Expression absence_of(const Expression& values, bool absent = true);

[[nodiscard]] Expression both(const Expression& first, const Expression& second);

/// An expression that is null where `values` would make its record bad.
[[nodiscard]] Expression or_null(const Expression& values);

}  // namespace tidemark::jobs
