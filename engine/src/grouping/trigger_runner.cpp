#include "grouping/trigger_runner.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "tidemark/error.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

TriggerRunner::TriggerRunner(KeyWindows& windows)
    : windows_(windows), machine_(windows.strategy.trigger, windows.strategy.windows->merges()) {
  if (machine_.slot_count() > 0)
    slots_ = windows.store.pool().add_part<TriggerSlot>({}, machine_.slot_count());
  if (!machine_.has_delays()) return;
  epoch_ = windows.store.pool().add_part<std::uint64_t>();
  windows.shard.key_timers.use_clock();
  deadlines_ = windows.shard.keys.pool().add_object<TimerHeap<WindowState>>();
}

void TriggerRunner::on_merge(WindowState& result, std::span<WindowState* const> sources, const Window& span) {
  context_for(span);
  // Most merges only lengthen one session, whose trigger and timers can stay as they are.
  if (sources.size() == 1 && !context_.past && machine_.survives_growth(slots(result))) return;
  if (!slots_) return machine_.on_merge(nullptr, {}, context_);

  source_slots_.clear();
  for (WindowState* source : sources) source_slots_.push_back(slots(*source));
  if (result.window != span) {
    merged_slots_.assign(machine_.slot_count(), TriggerSlot{});
    if (epoch_) epoch_.of(result) = 0;
  } else {
    merged_slots_.assign(slots(result), slots(result) + machine_.slot_count());
  }
  machine_.on_merge(merged_slots_.data(), source_slots_, context_);
  std::ranges::copy(merged_slots_, slots(result));
}

void TriggerRunner::add_deadline(StoredKey& key, WindowState& state, Timestamp deadline) {
  if (!deadlines_) throw Error("a stored window has a deadline, but its trigger has no delay");
  std::uint64_t& epoch = epoch_.of(state);
  if (epoch == 0) epoch = ++last_epoch_;
  deadlines_.of(key).push({deadline, &state, epoch}, is_stale());
  windows_.shard.key_timers.bring_forward(key, {.clock = deadline}, windows_.shard.now());
}

void TriggerRunner::take_due(StoredKey& key, std::vector<WindowState*>& due) {
  const auto touch = [&due](WindowState& state) {
    if (!state.touched) due.push_back(&state);
    state.touched = true;
  };
  const Timestamp watermark = windows_.shard.watermark;
  const WindowList& list = windows_.of(key);
  for (WindowState* state = list.first;
       state != nullptr && windows_.strategy.expiry(state->window) < watermark; state = state->next) {
    touch(*state);
  }
  for (WindowState* state = list.first_armed; state != nullptr && windows_.is_past(state->window);
       state = state->next) {
    if (state->armed) touch(*state);
  }
  while (deadlines_ && deadlines_.of(key).first(is_stale()) < windows_.shard.clock)
    touch(deadlines_.of(key).pop());
}

DueTimes TriggerRunner::first_timers(StoredKey& key) {
  WindowList& list = windows_.of(key);
  while (list.first_armed != nullptr && !list.first_armed->armed) list.first_armed = list.first_armed->next;
  DueTimes times{windows_.strategy.expiry(list.first->window)};
  if (list.first_armed != nullptr)
    times.event_time = earlier(times.event_time, list.first_armed->window.last());
  if (deadlines_) times.clock = deadlines_.of(key).first(is_stale());
  return times;
}

void TriggerRunner::list_deadlines(StoredKey& key, std::vector<Deadline>& deadlines) const {
  deadlines.clear();
  if (!deadlines_) return;
  std::ranges::remove_copy_if(deadlines_.of(key).all(), std::back_inserter(deadlines), is_stale());
  const auto order = [](const Deadline& deadline) { return std::pair{deadline.owner, deadline.time}; };
  std::ranges::sort(deadlines, {}, order);
  deadlines.erase(std::ranges::unique(deadlines, {}, order).begin(), deadlines.end());
}

}  // namespace tidemark::detail
