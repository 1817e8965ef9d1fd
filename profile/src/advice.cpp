#include "advice.hpp"

#include <algorithm>

namespace tidemark::profile {
namespace {

// A long tail lies beyond both a minute and ten times the delay that the bulk of the records need.
constexpr double bulk = 0.8;
constexpr int tail_factor = 10;
constexpr Duration least_tail = std::chrono::minutes{1};

/// The thin start of the tail is not worth waiting for either.
constexpr double share_not_worth_waiting_for = 0.005;

double share_within(const Needs& needs, Duration delay) {
  return 1 - static_cast<double>(needs.behind(delay)) /
                 static_cast<double>(std::max<std::uint64_t>(needs.records(), 1));
}

}  // namespace

Advice advise(const Needs& needs, std::optional<double> wanted) {
  Advice advice{.delay = needs.delay_for(wanted.value_or(usual_completeness))};
  const Duration tail = rounded_up(std::max(tail_factor * needs.delay_for(bulk), least_tail));
  if (!wanted && advice.delay > tail) {
    advice.delay_for_tail = advice.delay;
    advice.delay = needs.delay_for(std::max(share_within(needs, tail) - share_not_worth_waiting_for, bulk));
  }
  advice.lateness = rounded_up(needs.delay_for(1) - advice.delay);
  advice.completeness = share_within(needs, advice.delay);
  return advice;
}

}  // namespace tidemark::profile
