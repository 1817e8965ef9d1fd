#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "grouping/key_windows.hpp"
#include "state/timer_heap.hpp"
#include "windowing/trigger_machine.hpp"

namespace tidemark::detail {

/// Runs the trigger for each window, and keeps the timers that it asks for.
///
/// Event timers are not stored. A key's windows are in the order of their ends, so the first to expire is its
/// first, and the first to be on time is its first that is armed. Timers on the clock are a heap in each key.
class TriggerRunner {
 public:
  using Deadline = TimerHeap<WindowState>::Entry;

  explicit TriggerRunner(KeyWindows& windows);

  [[nodiscard]] const TriggerMachine& machine() const { return machine_; }
  [[nodiscard]] TriggerSlot* slots(WindowState& state) const { return slots_ ? &slots_.of(state) : nullptr; }

  void on_element(StoredKey& key, WindowState& state) {
    machine_.on_element(slots(state), context_for(state.window));
    grant_visits(key, state);
  }

  /// If the trigger is ready, tells it that the window fires, and returns true.
  bool fires(WindowState& state) {
    if (!machine_.should_fire(slots(state), context_for(state.window))) return false;
    machine_.on_fire(slots(state), context_);
    return true;
  }

  /// Merges the triggers of `sources` into that of `result`, which is about to become `span`, and is the
  /// first of the sources if there are any. Call `grant_visits` once it has.
  void on_merge(WindowState& result, std::span<WindowState* const> sources, const Window& span);

  /// Sets the timers that the trigger has just asked for.
  void grant_visits(StoredKey& key, WindowState& state) {
    if (std::exchange(context_.arm, false) && !context_.past) state.armed = true;
    for (const Timestamp deadline : context_.deadlines) add_deadline(key, state, deadline);
    context_.deadlines.clear();
    schedule(key, state);
  }

  /// Sees that the window has its next visit in event time.
  void schedule(StoredKey& key, WindowState& state) const {
    WindowState*& first_armed = windows_.of(key).first_armed;
    if (state.armed && (first_armed == nullptr || state.window < first_armed->window)) first_armed = &state;
    ShardContext& shard = windows_.shard;
    shard.key_timers.bring_forward(key, {.event_time = windows_.next_timer(state)}, shard.now());
  }

  void add_deadline(StoredKey& key, WindowState& state, Timestamp deadline);

  /// Appends each of the key's windows that has a timer due, and marks it as `touched`.
  void take_due(StoredKey& key, std::vector<WindowState*>& due);

  /// When the key's first timers are due. The key must have a window.
  [[nodiscard]] DueTimes first_timers(StoredKey& key);

  /// Lists the deadlines of all the key's windows, by window and then by time.
  void list_deadlines(StoredKey& key, std::vector<Deadline>& deadlines) const;

 private:
  TriggerContext& context_for(const Window& window) {
    context_.past = windows_.is_past(window);
    context_.now = windows_.shard.clock;
    return context_;
  }

  [[nodiscard]] auto is_stale() const {
    return [epoch = epoch_](const Deadline& each) {
      return !each.owner->alive || epoch.of(*each.owner) != each.epoch;
    };
  }

  KeyWindows& windows_;
  const TriggerMachine machine_;
  PoolPart<TriggerSlot> slots_;
  PoolPart<std::uint64_t> epoch_;  ///< The epoch of a window's deadlines, which is zero until it has one.
  PoolPart<TimerHeap<WindowState>> deadlines_;
  std::uint64_t last_epoch_ = 0;

  TriggerContext context_;
  std::vector<const TriggerSlot*> source_slots_;
  std::vector<TriggerSlot> merged_slots_;
};

}  // namespace tidemark::detail
