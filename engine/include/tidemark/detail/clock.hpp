#pragma once

#include <chrono>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A reading of the steady clock, for waits and time-outs within this process.
using SteadyTime = std::chrono::steady_clock::time_point;

/// The source of real time. Logic takes a `Clock`, or a time that was read from one, so that a test can move
/// time by hand. It is safe on several threads at once.
class Clock {
 public:
  virtual ~Clock() = default;
  /// The time that never goes back, for measuring how long something takes.
  [[nodiscard]] virtual SteadyTime steady_time() const = 0;
  /// The date and time that the machine believes it is.
  [[nodiscard]] virtual Timestamp system_time() const = 0;
};

/// The machine's own clocks. Only the code that sets up a run, a source or a sink should ask for them.
[[nodiscard]] inline const Clock& real_clock() {
  struct RealClock final : Clock {
    [[nodiscard]] SteadyTime steady_time() const override { return std::chrono::steady_clock::now(); }
    [[nodiscard]] Timestamp system_time() const override {
      return std::chrono::floor<Duration>(std::chrono::system_clock::now());
    }
  };
  static const RealClock clock;
  return clock;
}

/// `from + wait`, or the maximum if that is beyond what the steady clock can count.
[[nodiscard]] inline SteadyTime after(SteadyTime from, std::chrono::duration<double> wait) {
  if (wait >= (SteadyTime::max() - from) / 2) return SteadyTime::max();
  return from + std::chrono::ceil<SteadyTime::duration>(wait);
}

}  // namespace tidemark::detail
