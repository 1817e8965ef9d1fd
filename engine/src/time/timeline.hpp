#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "tidemark/detail/envelope.hpp"
#include "time/prefetch.hpp"

namespace tidemark::detail {

/// A stage's two clocks through one round: their values before each step, and after the last. In each phase
/// of a step the stage takes its inputs first, then fires its timers.
struct Timeline {
  std::span<const Timestamp> watermarks;
  std::span<const Timestamp> clocks;

  [[nodiscard]] std::uint32_t steps() const { return static_cast<std::uint32_t>(clocks.size() - 1); }
  [[nodiscard]] Moment end() const { return {steps(), Phase::clock}; }

  [[nodiscard]] Timestamp clock(Moment moment) const { return clocks[moment.step() + 1]; }
  [[nodiscard]] Timestamp watermark_for_inputs(Moment moment) const { return watermarks[moment.step()]; }
  [[nodiscard]] Timestamp watermark_for_timers(Moment moment) const {
    return watermarks[moment.step() + (moment.phase() == Phase::watermark ? 1 : 0)];
  }

  void prefetch_after(Moment moment) const {
    const std::uint32_t soon = std::min(moment.step() + 32, steps());
    prefetch_line(&watermarks[soon]);
    prefetch_line(&clocks[soon]);
  }

  /// The first moment, from `from` on, when a timer at `time` is due; or `limit` if that is no earlier.
  [[nodiscard]] Moment watermark_passes(Timestamp time, Moment from, Moment limit) const {
    return passes(watermarks, Phase::watermark, time, from, limit);
  }
  [[nodiscard]] Moment clock_passes(Timestamp time, Moment from, Moment limit) const {
    return passes(clocks, Phase::clock, time, from, limit);
  }

 private:
  static Moment passes(std::span<const Timestamp> values, Phase moves_in, Timestamp time, Moment from,
                       Moment limit) {
    const std::uint32_t moves_before_limit = limit.step() + (limit.phase() > moves_in ? 1 : 0);
    if (values[moves_before_limit] <= time) return limit;
    if (values[from.step()] > time) return from;
    const auto after =
        std::upper_bound(values.begin() + from.step(), values.begin() + moves_before_limit, time);
    return std::max(from, Moment{static_cast<std::uint32_t>(after - values.begin() - 1), moves_in});
  }
};

}  // namespace tidemark::detail
