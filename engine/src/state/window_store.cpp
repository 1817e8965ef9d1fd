#include "state/window_store.hpp"

#include <algorithm>

namespace tidemark::detail {

WindowStore::WindowStore(const Aggregator& aggregator, std::size_t trigger_slots, ChangeLog& log)
    : aggregator_(aggregator),
      accumulator_size_(aggregator.traits().accumulator_size),
      trigger_slots_(trigger_slots),
      windows_(accumulator_size_ + trigger_slots * sizeof(TriggerSlot)),
      keys_(log) {}

WindowStore::~WindowStore() {
  for_each([this](WindowState& state) { aggregator_.destroy(accumulator(state)); });
}

WindowState& WindowStore::search_or_open(KeyState& key, const Window& window) {
  const bool goes_last = key.last == nullptr || key.last->window < window;
  const auto next = goes_last ? key.windows.end() : key.windows.lower_bound(window);
  if (!goes_last && next->window == window) return *next;

  WindowState& state = windows_.take();
  aggregator_.create(accumulator(state));
  std::uninitialized_fill_n(slots(state), trigger_slots_, TriggerSlot{});
  state.key = &key;
  state.window = window;
  if (goes_last) {
    key.windows.push_back(state);
    key.last = &state;
  } else {
    key.windows.insert_before(next, state);
  }
  return state;
}

void WindowStore::erase(WindowState& state) {
  KeyState& key = *state.key;
  key.windows.erase(key.windows.iterator_to(state));
  if (key.last == &state) key.last = key.windows.empty() ? nullptr : &*key.windows.rbegin();
  if (key.last == nullptr) keys_.erase(key);

  aggregator_.destroy(accumulator(state));
  const std::uint32_t next_epoch = state.epoch + 1;
  state = {};
  state.epoch = next_epoch;
  windows_.give_back(state);
}

WindowState* WindowStore::first_ending_after(KeyState& key, Timestamp time) {
  if (key.last == nullptr || key.last->window.end <= time) return nullptr;
  if (key.last->window.start <= time) return key.last;
  return &*key.windows.upper_bound(Window{Timestamp::max(), time});
}

}  // namespace tidemark::detail
