#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "tidemark/detail/combiner_adaptors.hpp"
#include "tidemark/detail/folds.hpp"
#include "tidemark/error.hpp"

// The built-in combiners. Each takes a `field`: a member or a function of the element, by default the element
// itself. A field that is an empty `std::optional` is skipped, as SQL skips nulls.

namespace tidemark {

/// Counts the values, as `std::int64_t`.
template <class Field = std::identity>
[[nodiscard]] auto count(Field field = {}) {
  return detail::FieldFactory<detail::Count, Field>{std::move(field)};
}

/// Integers sum exactly, as `std::int64_t`, and an overflow ends the run. Other numbers sum as `double`, and
/// durations as themselves.
template <class Field = std::identity>
[[nodiscard]] auto sum(Field field = {}) {
  return detail::FieldFactory<detail::Sum, Field>{std::move(field)};
}

/// The mean is a `double`, and NaN in an empty pane.
template <class Field = std::identity>
[[nodiscard]] auto mean(Field field = {}) {
  return detail::FieldFactory<detail::Mean, Field>{std::move(field)};
}

/// The least and the greatest, as a `std::optional` that is empty in an empty pane. NaN is skipped.
template <class Field = std::identity>
[[nodiscard]] auto min(Field field = {}) {
  return detail::FieldFactory<detail::Min, Field>{std::move(field)};
}
template <class Field = std::identity>
[[nodiscard]] auto max(Field field = {}) {
  return detail::FieldFactory<detail::Max, Field>{std::move(field)};
}

/// The earliest and the latest by event time, ties by input order, as a `std::optional`.
template <class Field = std::identity>
[[nodiscard]] auto first(Field field = {}) {
  return detail::FieldFactory<detail::First, Field>{std::move(field)};
}
template <class Field = std::identity>
[[nodiscard]] auto last(Field field = {}) {
  return detail::FieldFactory<detail::Last, Field>{std::move(field)};
}

/// Counts the different values exactly, and so keeps each of them.
template <class Field = std::identity>
[[nodiscard]] auto count_distinct(Field field = {}) {
  return detail::FieldFactory<detail::CountDistinct, Field>{std::move(field)};
}

/// A `double` within 0.1% of the true quantile: see `QuantileSketch`. A `fraction` of 0.5 gives the median.
template <class Field>
[[nodiscard]] auto quantile(Field field, double fraction) {
  QuantileSketch::check_fraction(fraction);
  return detail::FieldFactory<detail::Quantile, Field, double>{std::move(field), {fraction}};
}
[[nodiscard]] inline auto quantile(double fraction) { return quantile(std::identity{}, fraction); }

/// Collects the values into a `std::vector` in input order. When sessions merge, the earlier one's values
/// come first.
template <class Field = std::identity>
[[nodiscard]] auto collect(Field field = {}) {
  return detail::FieldFactory<detail::Collect, Field>{std::move(field)};
}

namespace detail {

template <class Score>
struct TopFactory {
  std::size_t count;
  Score score;

  template <class T>
    requires std::invocable<const Score&, const T&>
  [[nodiscard]] Top<T, Score> bind() const {
    return {count, score};
  }
};

}  // namespace detail

/// A `std::vector` of the `count` elements with the highest `score`, best first. Ties go to the lesser
/// element, field by field, so `Keyed` results tie by key.
template <class Score = std::identity>
[[nodiscard]] auto top(std::size_t count, Score score = {}) {
  if (count == 0) throw InvalidPipeline("top() would keep nothing; ask for at least one element");
  return detail::TopFactory<Score>{count, std::move(score)};
}

}  // namespace tidemark
