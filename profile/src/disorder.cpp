#include "tidemark/profile/disorder.hpp"

#include <algorithm>
#include <array>

namespace tidemark::profile {

void Disorder::add(Duration behind) {
  ++records;
  if (behind <= Duration{}) return;
  ++out_of_order;
  most = std::max(most, behind);
  distances.add(static_cast<double>(behind.count()));
}

void Disorder::merge(const Disorder& other) {
  records += other.records;
  out_of_order += other.out_of_order;
  most = std::max(most, other.most);
  distances.merge(other.distances);
}

Duration Disorder::quantile(double fraction) const {
  if (out_of_order == 0) return {};
  QuantileSketch all = distances;
  if (records > out_of_order) all.add(0, static_cast<std::int64_t>(records - out_of_order));
  return std::min(Duration{static_cast<std::int64_t>(all.quantile(fraction))}, most);
}

Duration rounded_up(Duration duration) {
  using namespace std::chrono_literals;
  constexpr auto round_ones = std::to_array<Duration>(
      {0ms,  10ms, 20ms,  50ms,  100ms, 200ms, 500ms, 1s, 2s, 3s, 5s,  10s, 15s, 20s, 30s,  1min, 2min,
       3min, 5min, 10min, 15min, 20min, 30min, 1h,    2h, 3h, 6h, 12h, 24h, 48h, 72h, 168h, 336h, 720h});
  if (duration <= round_ones.back()) return *std::ranges::lower_bound(round_ones, duration);
  Duration doubled = round_ones.back();
  while (doubled < duration) doubled *= 2;
  return doubled;
}

void Needs::add(Duration delay) {
  ++records_;
  if (delay > Duration{}) ++counts_[rounded_up(delay)];
}

std::uint64_t Needs::behind(Duration delay) const {
  std::uint64_t total = 0;
  for (const auto& [needed, count] : counts_) total += needed > delay ? count : 0;
  return total;
}

Duration Needs::delay_for(double completeness) const {
  // 99.9% has no exact double, yet 999 of 1,000 are that many.
  const double wanted = completeness * static_cast<double>(records_) * (1 - 1e-15);
  Duration delay{};
  while (static_cast<double>(records_ - behind(delay)) < wanted) delay = counts_.upper_bound(delay)->first;
  return delay;
}

}  // namespace tidemark::profile
