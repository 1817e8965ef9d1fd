#include "grouping/slices.hpp"

#include "base/serialization.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

Slices::Slices(const SlidingWindows& sliding, KeyWindows& windows, TriggerRunner& trigger)
    : sliding_(sliding),
      windows_(windows),
      trigger_(trigger),
      store_(windows.aggregator),
      list_(windows.shard.keys.pool().add_part<WindowList>()) {}

void Slices::add(StoredKey& key, const Window& first, std::uint32_t element, Timestamp time) {
  const Timestamp start = sliding_.slice_of(time).start;
  WindowState& slice = store_.find_or_open(list_.of(key), {start, start + tick});
  windows_.add(accumulator(slice), element);
  if (!slice.has_new_data) open(key, first);
  slice.has_new_data = true;
}

/// Opens a window, and returns it if it was not open before.
WindowState* Slices::open(StoredKey& key, const Window& window) {
  WindowState& state = windows_.store.find_or_open(windows_.of(key), window);
  if (state.has_new_data) return nullptr;
  state.has_new_data = state.awaits_slices = state.armed = true;
  trigger_.schedule(key, state);
  return &state;
}

WindowState* Slices::fill(StoredKey& key, WindowState& state) {
  if (!state.awaits_slices) return nullptr;
  state.awaits_slices = false;
  windows_.finish_adding();
  const Window next = sliding_.next(state.window);
  bool is_shared = false;
  try {
    for (WindowState* slice = list_.of(key).first; slice != nullptr && slice->window.start < state.window.end;
         slice = slice->next) {
      if (slice->window.start < state.window.start) continue;
      windows_.aggregator.merge(windows_.store.accumulator(state), accumulator(*slice));
      is_shared = slice->window.start >= next.start;
    }
  } catch (const Error& error) {
    // No one record is to blame for what slices come to together.
    throw Error("in the window " + to_string(state.window) + ": " + error.what());
  }
  drop_before(key, next.start);
  return is_shared ? open(key, next) : nullptr;
}

void Slices::fill_past(StoredKey& key) {
  const auto is_due = [this](const Window& window) {
    return earlier(window.last(), windows_.strategy.expiry(window)) < windows_.shard.watermark;
  };
  for (WindowState* state = windows_.of(key).first_armed; state != nullptr && is_due(state->window);
       state = state->next) {
    fill(key, *state);
  }
}

void Slices::drop_before(StoredKey& key, Timestamp time) {
  WindowList& list = list_.of(key);
  while (list.first != nullptr && list.first->window.start < time) store_.erase(list, *list.first);
}

void Slices::save(StoredKey& key, Encoder& out) const {
  for (WindowState* slice = list_.of(key).first; slice != nullptr; slice = slice->next) {
    out.put_byte(1);
    encode(slice->window.start, out);
    windows_.aggregator.save(accumulator(*slice), out);
  }
  out.put_byte(0);
}

void Slices::load(StoredKey& key, Decoder& in, Revision from) {
  while (in.get_byte() != 0) {
    const Timestamp start = get_time(in);
    WindowState& slice = store_.find_or_open(list_.of(key), {start, start + tick});
    slice.has_new_data = true;
    windows_.load(from, accumulator(slice), in);
  }
}

void Slices::take_over(StoredKey& key) {
  for (WindowState* state = windows_.of(key).first; state != nullptr; state = state->next)
    state->awaits_slices = state->armed && state->has_new_data;
}

void Slices::dissolve(StoredKey& key) {
  for (WindowState* state = windows_.of(key).first; state != nullptr; state = state->next) fill(key, *state);
  drop_before(key, Timestamp::max());
}

}  // namespace tidemark::detail
