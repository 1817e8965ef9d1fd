#include "grouping/pane_emitter.hpp"

#include "time/arithmetic.hpp"

namespace tidemark::detail {

PaneEmitter::PaneEmitter(KeyWindows& windows)
    : windows_(windows), mode_(windows.strategy.mode.value_or(Mode::discarding)) {
  Pool<WindowState>& pool = windows.store.pool();
  if (windows.strategy.trigger.kind() != Trigger::Kind::default_trigger ||
      windows.strategy.trigger_follows_input)
    early_panes_ = pool.add_part<std::int64_t>();
  if (mode_ == Mode::retracting) owed_ = pool.add_object<OwedPanes>();
  if (needs_no_holds(windows.strategy)) return;
  hold_ = pool.add_part(no_hold);
  key_watermark_ = windows.shard.keys.pool().add_part<KeyWatermark>();
}

std::optional<Pane> PaneEmitter::pane_of(StoredKey& key, WindowState& state, bool last) const {
  const ShardContext& shard = windows_.shard;
  const Timestamp own =
      keeps_holds() ? key_watermark(key) : earlier(shard.watermark, windows_.next_timer(state));
  // An interruption closes every window, but completes none.
  return next_pane(windows_.strategy, state.window, history(state),
                   {earlier(shard.watermark, shard.complete_before), earlier(own, shard.complete_before),
                    state.has_new_data, last});
}

[[gnu::flatten]] void PaneEmitter::fire(StoredKey& key, WindowState& state, bool last) {
  const std::optional<Pane> pane = pane_of(key, state, last);
  const Timestamp time = earlier(hold(state), state.window.last());
  if (keeps_holds()) set_hold(key, state, no_hold);
  if (!pane) return;

  windows_.finish_adding();
  ShardContext& shard = windows_.shard;
  const Aggregator& aggregator = windows_.aggregator;
  void* const accumulator = windows_.store.accumulator(state);
  const bool retracted = owed_ && retract_owed(key, state);
  state.has_new_data = false;
  if (owed_ && windows_.gaps == Gaps::left && aggregator.withdrawn(accumulator)) return;

  const Stamp stamp{time, state.window, *pane};
  std::any* kept = nullptr;
  if (owed_ && !last) {
    OwedPane& added = owed_.of(state).emplace_front(stamp);
    kept = &added.result;
    shard.add_hold(hold_for(added));
  }
  aggregator.emit(accumulator, key.bytes(), *shard.output->values, kept);
  shard.emitted(stamp, key).starts_bundle = !retracted;
  PaneHistory so_far = history(state);
  so_far.record(*pane);
  set_history(state, so_far);
  if (mode_ == Mode::discarding && !last) aggregator.clear(accumulator);
}

[[gnu::noinline]] bool PaneEmitter::retract_owed(StoredKey& key, WindowState& state) {
  ShardContext& shard = windows_.shard;
  OwedPanes& panes = owed_.of(state);
  bool any = false;
  panes.reverse();
  for (OwedPane& pane : panes) {
    pane.stamp.retraction = true;
    windows_.aggregator.emit_kept(std::move(pane.result), key.bytes(), *shard.output->values);
    Emission& emission = shard.emitted(pane.stamp, key);
    emission.fired = state.window;
    emission.starts_bundle = !std::exchange(any, true);
    shard.release_hold(hold_for(pane));
  }
  panes.clear();
  return any;
}

void PaneEmitter::discard(StoredKey& key, WindowState& state) {
  if (keeps_holds()) set_hold(key, state, no_hold);
  if (owed_) {
    for (const OwedPane& pane : owed_.of(state)) windows_.shard.release_hold(hold_for(pane));
  }
  TIDEMARK_ASSERT(windows_.unfinished() == 0 || !state.has_new_data);
  windows_.store.erase(windows_.of(key), state);
}

void PaneEmitter::absorb(StoredKey& key, WindowState& result, WindowState& source) {
  windows_.finish_adding();
  windows_.aggregator.merge(windows_.store.accumulator(result), windows_.store.accumulator(source));
  result.has_new_data = result.has_new_data || source.has_new_data;
  if (owed_) owed_.of(result).splice_after(owed_.of(result).before_begin(), owed_.of(source));
  if (keeps_holds())
    set_hold(key, result, combine_holds(windows_.strategy.timestamp, hold(result), hold(source)));
  discard(key, source);
}

[[gnu::noinline]] void PaneEmitter::set_hold(StoredKey& key, WindowState& state, Timestamp time) {
  const Timestamp old = std::exchange(hold_.of(state), time);
  if (time == old) return;
  if (old != no_hold) {
    windows_.shard.release_hold(old);
    holds_by_key_.erase(holds_by_key_.find({&key, old}));
  }
  if (time != no_hold) {
    windows_.shard.add_hold(time);
    holds_by_key_.emplace(&key, time);
  }
}

void PaneEmitter::hold_for_element(StoredKey& key, WindowState& state, Timestamp time) {
  if (windows_.is_past(state.window)) return;
  const PaneTime rule = windows_.strategy.timestamp;
  if (rule == PaneTime::end) time = state.window.last();
  if (time >= key_watermark(key)) set_hold(key, state, combine_holds(rule, hold(state), time));
}

Timestamp& PaneEmitter::read_watermark(StoredKey& key) {
  auto& [time, batch] = key_watermark_.of(key);
  if (std::exchange(batch, batch_) == batch_) return time;
  const Timestamp watermark = windows_.shard.watermark;
  const auto earliest = holds_by_key_.lower_bound({&key, Timestamp::min()});
  const bool held = earliest != holds_by_key_.end() && earliest->first == &key;
  return time = held ? earlier(watermark, earliest->second) : watermark;
}

void PaneEmitter::hold_by_timer(StoredKey& key, const WindowState& state) {
  Timestamp& time = read_watermark(key);
  time = earlier(time, windows_.next_timer(state));
}

}  // namespace tidemark::detail
