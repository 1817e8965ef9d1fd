#pragma once

#include <boost/describe/class.hpp>

#include <algorithm>
#include <cstdint>

#include "tidemark/time.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// How far a stage has come in event time. A later run keeps to it whatever its lateness and its inputs are,
/// so a window whose state is gone never opens again. Checkpoints store it.
struct StageProgress {
  Timestamp watermark = min_time;  ///< The watermark of the stage's input.
  Timestamp expired_before = min_time;

  /// A stage that started empty emits nothing for windows that end before this, as they have had their
  /// results.
  Timestamp closed_before = min_time;

  /// The watermark from which the closed windows take no elements either. Until then the stage is reading its
  /// input again, and needs those elements, since they may yet merge into open sessions.
  Timestamp closed_from = min_time;

  Timestamp given_before = min_time;  ///< The end of the last window that has given a pane.

  /// How many elements earlier runs had read that the stage has not had since it started empty.
  std::uint64_t missed = 0;

  /// A deduplication of 0.1.0 may have forgotten what an element before this time repeats.
  Timestamp forgotten_before = min_time;

  /// A window whose last instant is before the horizon has expired.
  [[nodiscard]] Timestamp horizon(Timestamp now, Duration lateness) const {
    return later(later(now - lateness, expired_before), now >= closed_from ? closed_before : min_time);
  }

  [[nodiscard]] StageProgress advanced_to(Timestamp now, Duration lateness) const {
    StageProgress next = *this;
    next.watermark = std::max(watermark, now);
    next.expired_before = std::max(expired_before, next.watermark - lateness);
    return next;
  }

  /// Whether the stage is reading again the elements that it has `missed`.
  [[nodiscard]] bool is_catching_up() const { return missed > 0 && closed_from > watermark; }

  /// Counts elements off while the stage `is_catching_up`. What follows the last of them is new, and must be
  /// late for the closed windows rather than vanish in them, so the watermark then moves past those windows.
  void catch_up(std::uint64_t elements) {
    missed -= std::min(missed, elements);
    if (missed == 0) watermark = closed_from;
  }
};
BOOST_DESCRIBE_STRUCT(StageProgress, (),
                      (watermark, expired_before, closed_before, closed_from, given_before, missed,
                       forgotten_before))

}  // namespace tidemark::detail
