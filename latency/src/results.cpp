#include "tidemark/latency/results.hpp"

#include <algorithm>
#include <cmath>

namespace tidemark::latency {

Distribution::Distribution(std::vector<float> samples) : sorted_(std::move(samples)) {
  std::ranges::sort(sorted_);
}

double Distribution::at(double share) const {
  // 0.999 has no exact double, yet it is just 999 of 1,000.
  constexpr double rounding = 1e-6;
  const double rank = std::ceil(share * static_cast<double>(sorted_.size()) - rounding);
  return sorted_.at(static_cast<std::size_t>(std::max(rank, 1.0)) - 1);
}

}  // namespace tidemark::latency
