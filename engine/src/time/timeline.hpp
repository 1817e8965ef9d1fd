#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "tidemark/detail/stamps.hpp"
#include "tidemark/time.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// When a key's first timer is due on each clock. Until a clock passes its time, only an element can concern
/// the key.
struct DueTimes {
  Timestamp event_time = Timestamp::max();
  Timestamp clock = Timestamp::max();

  [[nodiscard]] bool is_due(const DueTimes& now) const {
    return event_time < now.event_time || clock < now.clock;
  }
};

[[nodiscard]] inline DueTimes earliest(const DueTimes& a, const DueTimes& b) {
  return {earlier(a.event_time, b.event_time), earlier(a.clock, b.clock)};
}

/// A stage's two clocks through one round: their values before each step, and after the last. In each phase
/// of a step the stage takes its inputs first, then fires its timers.
struct Timeline {
  std::span<const Timestamp> watermarks;
  std::span<const Timestamp> clocks;
  std::uint64_t elements_before = 0;  ///< How many elements a lookup has had in earlier rounds.

  [[nodiscard]] std::uint32_t steps() const { return static_cast<std::uint32_t>(clocks.size() - 1); }
  [[nodiscard]] Moment end() const { return {steps(), Phase::clock}; }

  [[nodiscard]] Timestamp clock(Moment moment) const { return clocks[moment.step() + 1]; }
  [[nodiscard]] Timestamp watermark_for_inputs(Moment moment) const { return watermarks[moment.step()]; }
  [[nodiscard]] Timestamp watermark_for_timers(Moment moment) const {
    return watermarks[moment.step() + (moment.phase() == Phase::watermark ? 1 : 0)];
  }

  /// A timer comes due before `limit` if it is set for earlier than these times.
  [[nodiscard]] DueTimes reached_before(Moment limit) const {
    return {watermarks[limit.step()], clocks[limit.step() + (limit.phase() > Phase::clock ? 1 : 0)]};
  }

  /// The first moment, from `from` on, when either of a key's timers is due, or `limit` if that is no
  /// earlier.
  [[nodiscard]] Moment first_due(const DueTimes& times, Moment from, Moment limit) const {
    return watermark_passes(times.event_time, from, clock_passes(times.clock, from, limit));
  }

  /// The first moment, from `from` on, when a timer at `time` is due, or `limit` if that is no earlier.
  [[nodiscard]] Moment watermark_passes(Timestamp time, Moment from, Moment limit) const {
    return passes(watermarks, Phase::watermark, time, from, limit);
  }
  [[nodiscard]] Moment clock_passes(Timestamp time, Moment from, Moment limit) const {
    return passes(clocks, Phase::clock, time, from, limit);
  }

  /// Finds for each time the last step before which the watermark has not passed it, or else the first step.
  /// The binary searches go side by side, since each alone would only wait for its loads.
  void find_steps(std::span<const Timestamp> times, std::span<std::uint32_t> found) const {
    std::ranges::fill(found, 0);
    const Timestamp* const values = watermarks.data();
    for (std::uint32_t count = steps(); count > 1; count -= count / 2) {
      for (std::size_t i = 0; i < times.size(); ++i) {
        const std::uint32_t middle = found[i] + count / 2;
        found[i] = values[middle] <= times[i] ? middle : found[i];
      }
    }
  }

 private:
  static Moment passes(std::span<const Timestamp> values, Phase moves_in, Timestamp time, Moment from,
                       Moment limit) {
    const std::uint32_t moves_before_limit = limit.step() + (limit.phase() > moves_in ? 1 : 0);
    if (values[moves_before_limit] <= time) return limit;
    if (values[from.step()] > time) return from;
    if (values[from.step() + 1] > time) return std::max(from, Moment{from.step(), moves_in});
    // This is a binary search for the last value that has not passed, with no branch for the processor to
    // guess.
    std::uint32_t step = from.step();
    for (std::uint32_t count = moves_before_limit - step; count > 1; count -= count / 2)
      step += values[step + count / 2] <= time ? count / 2 : 0;
    return std::max(from, Moment{step, moves_in});
  }
};

}  // namespace tidemark::detail
