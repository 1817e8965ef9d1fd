#pragma once

#include <optional>

#include "tidemark/profile/disorder.hpp"

namespace tidemark::profile {

inline constexpr double usual_completeness = 0.99;

/// A watermark delay, and the lateness that keeps the rest of the records.
struct Advice {
  Duration delay{};
  Duration lateness{};
  double completeness = 1;  ///< The share of the records that the delay waits for.

  /// Set if there is a long tail, for whose sake every result would have had to wait this long.
  std::optional<Duration> delay_for_tail;
};

/// The delay waits for the share that is `wanted`. Without one it waits for the usual share, unless that
/// reaches into a long tail.
[[nodiscard]] Advice advise(const Needs& needs, std::optional<double> wanted);

}  // namespace tidemark::profile
