#pragma once

#include <algorithm>
#include <cstdint>

#include "tidemark/time.hpp"

namespace tidemark::detail {

// `earlier` and `later` are `min` and `max` for hot loops. GCC compiles `std::min` on times to a choice of
// address, which costs a store and a load.

constexpr Timestamp earlier(Timestamp a, Timestamp b) {
  return Timestamp{Duration{std::min(a.time_since_epoch().count(), b.time_since_epoch().count())}};
}

constexpr Timestamp later(Timestamp a, Timestamp b) {
  return Timestamp{Duration{std::max(a.time_since_epoch().count(), b.time_since_epoch().count())}};
}

/// Maps a time to an unsigned number whose digits sort as the times do.
constexpr std::uint64_t ordinal(Timestamp time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count()) ^ (1ULL << 63U);
}

/// Division that rounds down for negative numbers too. `divisor` is positive.
constexpr std::int64_t floor_divide(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

/// The latest of the instants `offset + n * period` that is not after `time`.
constexpr Timestamp floor_to(Timestamp time, Duration period, Duration offset) {
  return Timestamp{offset +
                   period * floor_divide((time.time_since_epoch() - offset).count(), period.count())};
}

/// The earliest of the instants `offset + n * period` that is not before `time`.
constexpr Timestamp ceil_to(Timestamp time, Duration period, Duration offset) {
  return floor_to(time + period - tick, period, offset);
}

}  // namespace tidemark::detail
