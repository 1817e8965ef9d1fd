#pragma once

#include <cstddef>
#include <vector>

#include "keys/key_table.hpp"
#include "time/timeline.hpp"
#include "time/timer_wheel.hpp"

namespace tidemark::detail {

/// When each of a shard's keys is next to be visited. A key has one timer on each clock, however many timers
/// its windows have, and a timer that should move later is left until it fires. So lengthening a session
/// costs nothing.
class KeyTimers {
 public:
  explicit KeyTimers(KeyTable& keys) : keys_(keys) {}

  /// Gives each key a timer on the processing clock too. An operator that reads that clock must call it,
  /// before the first key is added.
  void use_clock() { clock_timer_ = keys_.pool().add_part<KeyTimer>(); }
  [[nodiscard]] bool uses_clock() const { return static_cast<bool>(clock_timer_); }

  [[nodiscard]] DueTimes of(StoredKey& key) const {
    return {key.timer.at, clock_timer_ ? clock_timer_.of(key).at : Timestamp::max()};
  }

  /// Sets a key's timers. `now` says which of the times are already past.
  void set(StoredKey& key, const DueTimes& times, const DueTimes& now) {
    set(key, key.timer, by_event_time_, times.event_time, now.event_time);
    if (clock_timer_) set(key, clock_timer_.of(key), by_clock_, times.clock, now.clock);
  }

  void bring_forward(StoredKey& key, const DueTimes& times, const DueTimes& now) {
    if (const DueTimes own = of(key); times.is_due(own)) set(key, earliest(times, own), now);
  }

  /// No key's timer is earlier than these times.
  [[nodiscard]] DueTimes first() const { return {by_event_time_.earliest(), by_clock_.earliest()}; }

  [[nodiscard]] DueTimes storm_at(std::size_t count) const {
    return {by_event_time_.storm_at(count), by_clock_.storm_at(count)};
  }

  /// Appends each key with a timer before `now`. The list may also have keys that have none or are gone, and
  /// some keys twice.
  void take_due(const DueTimes& now, std::vector<Timer>& due) {
    by_event_time_.take_due(now.event_time, due);
    by_clock_.take_due(now.clock, due);
  }

  /// Files all timers afresh if most of those in the wheels are stale, as the timers of evicted keys are.
  void sweep() {
    constexpr std::size_t few = 1024;
    if (by_event_time_.size() + by_clock_.size() < 4 * keys_.pool().size() + few) return;
    by_event_time_.clear();
    by_clock_.clear();
    keys_.pool().for_each([this](StoredKey& key) {
      const DueTimes times = of(key);
      key.timer = {};
      if (clock_timer_) clock_timer_.of(key) = {};
      set(key, times, {});
    });
  }

 private:
  static void set(StoredKey& key, KeyTimer& timer, TimerWheel& wheel, Timestamp time, Timestamp now) {
    if (time == timer.at) return;
    const bool is_filed = time == timer.also_filed && time >= now;
    if (!is_filed && time != Timestamp::max()) wheel.file(time, &key);
    if (time < timer.at && timer.at != Timestamp::max()) timer.also_filed = timer.at;
    timer.at = time;
  }

  KeyTable& keys_;
  PoolPart<KeyTimer> clock_timer_;
  TimerWheel by_event_time_;
  TimerWheel by_clock_;
};

}  // namespace tidemark::detail
