#pragma once

#include <cstdint>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// Division that rounds down for negative numbers too. `divisor` is positive.
constexpr std::int64_t floor_divide(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

/// The latest of the instants `offset + n * period` that is not after `time`.
constexpr Timestamp floor_to(Timestamp time, Duration period, Duration offset) {
  return Timestamp{offset +
                   period * floor_divide((time.time_since_epoch() - offset).count(), period.count())};
}

/// The earliest of them that is not before `time`.
constexpr Timestamp ceil_to(Timestamp time, Duration period, Duration offset) {
  return floor_to(time + period - tick, period, offset);
}

}  // namespace tidemark::detail
