#pragma once

#include <cstddef>
#include <vector>

#include "state/key_table.hpp"
#include "time/timer_wheel.hpp"
#include "time/wakes.hpp"

namespace tidemark::detail {

/// When each of a shard's keys is next to be visited. A key has one alarm on each clock, however many timers
/// it has, and an alarm that should move later is left until it rings. So lengthening a session costs
/// nothing.
class Alarms {
 public:
  explicit Alarms(KeyTable& keys) : keys_(keys) {}

  /// Before the first key, for a stage that has timers on the processing clock.
  void use_clock() { clock_alarm_ = keys_.pool().add_part<Alarm>(); }

  [[nodiscard]] Wakes of(StoredKey& key) const {
    return {key.alarm.at, clock_alarm_ ? clock_alarm_.of(key).at : Timestamp::max()};
  }

  /// `now` says which of the times are already past.
  void set(StoredKey& key, const Wakes& wakes, const Wakes& now) {
    set(key, key.alarm, by_event_time_, wakes.event_time, now.event_time);
    if (clock_alarm_) set(key, clock_alarm_.of(key), by_clock_, wakes.clock, now.clock);
  }

  void bring_forward(StoredKey& key, const Wakes& wakes, const Wakes& now) {
    if (const Wakes own = of(key); wakes.is_due(own)) set(key, earliest(wakes, own), now);
  }

  /// No alarm is earlier.
  [[nodiscard]] Wakes first() const { return {by_event_time_.earliest(), by_clock_.earliest()}; }

  [[nodiscard]] Wakes crowded_at(std::size_t count) const {
    return {by_event_time_.crowded_at(count), by_clock_.crowded_at(count)};
  }

  /// Appends each key with an alarm before `now`, among some that have none or are gone, and some twice.
  void take_due(const Wakes& now, std::vector<Timer>& due) {
    by_event_time_.take_due(now.event_time, due);
    by_clock_.take_due(now.clock, due);
  }

  /// Files all alarms afresh if most of those filed are stale, as those of evicted keys are.
  void sweep() {
    constexpr std::size_t few = 1024;
    if (by_event_time_.size() + by_clock_.size() < 4 * keys_.pool().size() + few) return;
    by_event_time_.clear();
    by_clock_.clear();
    keys_.pool().for_each([this](StoredKey& key) {
      const Wakes wakes = of(key);
      key.alarm = {};
      if (clock_alarm_) clock_alarm_.of(key) = {};
      set(key, wakes, {});
    });
  }

 private:
  static void set(StoredKey& key, Alarm& alarm, TimerWheel& wheel, Timestamp time, Timestamp now) {
    if (time == alarm.at) return;
    const bool is_filed = time == alarm.also_filed && time >= now;
    if (!is_filed && time != Timestamp::max()) wheel.file(time, &key);
    if (time < alarm.at && alarm.at != Timestamp::max()) alarm.also_filed = alarm.at;
    alarm.at = time;
  }

  KeyTable& keys_;
  Part<Alarm> clock_alarm_;
  TimerWheel by_event_time_;
  TimerWheel by_clock_;
};

}  // namespace tidemark::detail
