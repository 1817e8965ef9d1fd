#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <map>

namespace tidemark {

/// Counts numbers by their ten leading binary digits. Like DDSketch it has a relative error, here at most
/// 0.1%, and does not depend on the order of its input. Integers up to 1,024 are exact. It keeps at most 512
/// counts for each doubling between its smallest and largest magnitude.
struct QuantileSketch {
  std::map<double, std::int64_t> counts;

  /// A negative `count` takes numbers out again. NaN is ignored.
  void add(double number, std::int64_t count = 1);
  void merge(const QuantileSketch& other);

  /// The least number that at least `fraction` of all do not exceed: SQL's `percentile_disc`. NaN if empty.
  [[nodiscard]] double quantile(double fraction) const;

  /// Throws `InvalidPipeline` unless `fraction` is from 0 to 1.
  static void check_fraction(double fraction);
};
BOOST_DESCRIBE_STRUCT(QuantileSketch, (), (counts))

}  // namespace tidemark
