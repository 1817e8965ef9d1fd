#pragma once

#include <optional>

#include "tidemark/detail/entries.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// How one source's items move time.
struct TimeRules {
  std::optional<Duration> delay;
  bool own_watermarks = false;
  bool own_clock = false;
  bool ordered_by_arrival = false;
  bool replays = false;

  [[nodiscard]] bool is_batch() const { return !delay && !own_watermarks; }

  /// Whether an item moves no time. A batch ignores no strays, though it marks them for a replay that has a
  /// delay.
  [[nodiscard]] bool ignores(const Entry& entry) const { return entry.stray && delay; }

  /// How far an item that is not ignored moves its split's watermark, and the clock.
  [[nodiscard]] Timestamp watermark_of(const Entry& entry) const {
    if (entry.kind == Entry::Kind::watermark) return entry.time;
    return delay ? earlier(entry.time, entry.arrival) - *delay : min_time;
  }
  [[nodiscard]] Timestamp clock_of(const Entry& entry) const {
    if (entry.arrival != max_time) return entry.arrival;
    return own_clock || entry.kind == Entry::Kind::watermark ? min_time : entry.time;
  }
};

}  // namespace tidemark::detail
