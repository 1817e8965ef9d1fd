#pragma once

#include <span>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A sink whose output waits for a time: an event time, or one of the system's clock.
class TimedSink {
 public:
  virtual ~TimedSink() = default;

  /// Whether it is to `see_watermarks`, which the stages before it must then work out.
  [[nodiscard]] virtual bool follows_watermark() const = 0;

  /// Its stream's watermark before each step of a round, and after the last. It comes before the round's
  /// `write`, and also if there is none.
  virtual void see_watermarks(std::span<const Timestamp> watermarks) = 0;

  /// When, by the system's clock, it needs a checkpoint even if nothing has been read. Asked on any thread.
  [[nodiscard]] virtual Timestamp next_cut() const = 0;
};

}  // namespace tidemark::detail
