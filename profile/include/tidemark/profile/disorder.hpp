#pragma once

#include <cstdint>
#include <map>

#include "tidemark/quantile_sketch.hpp"
#include "tidemark/time.hpp"

namespace tidemark::profile {

/// How far the records of one split, or of several, are behind the highest time before them in their split.
struct Disorder {
  void add(Duration behind);
  void merge(const Disorder& other);

  /// Among all records, to within 0.1%.
  [[nodiscard]] Duration quantile(double fraction) const;

  std::uint64_t records = 0;
  std::uint64_t out_of_order = 0;
  Duration most{};
  QuantileSketch distances;  ///< The distances of the records that are out of order.
};

/// The least of 0, 10ms, 20ms, 50ms … 1s, 2s, 3s, 5s … that is no less than `duration`.
[[nodiscard]] Duration rounded_up(Duration duration);

/// Records by the round watermark delay that each needs.
class Needs {
 public:
  void add(Duration delay);

  [[nodiscard]] std::uint64_t records() const { return records_; }

  /// How many would be behind the watermark. Exact for a round delay.
  [[nodiscard]] std::uint64_t behind(Duration delay) const;

  /// The least round delay that leaves at least this share of the records ahead of the watermark.
  [[nodiscard]] Duration delay_for(double completeness) const;

 private:
  std::uint64_t records_ = 0;
  std::map<Duration, std::uint64_t> counts_;  ///< Counts of the records that need any delay.
};

}  // namespace tidemark::profile
