#pragma once

#include <algorithm>
#include <cstdint>

#include "tidemark/time.hpp"

namespace tidemark::detail {

// For hot loops. Of `std::min` on times GCC makes a choice of address, and so a store and a load.

constexpr Timestamp earlier(Timestamp a, Timestamp b) {
  return Timestamp{Duration{std::min(a.time_since_epoch().count(), b.time_since_epoch().count())}};
}

constexpr Timestamp later(Timestamp a, Timestamp b) {
  return Timestamp{Duration{std::max(a.time_since_epoch().count(), b.time_since_epoch().count())}};
}

/// A number whose digits sort as the times do.
constexpr std::uint64_t ordinal(Timestamp time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count()) ^ (1ULL << 63U);
}

}  // namespace tidemark::detail
