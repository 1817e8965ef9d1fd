#include "grouping/window_store.hpp"

#include <utility>

#include "tidemark/detail/prefetch.hpp"

namespace tidemark::detail {

WindowStore::WindowStore(const Aggregator& aggregator)
    : aggregator_(aggregator),
      destroys_(aggregator.traits().needs_destroying),
      accumulator_(
          pool_.add_room(aggregator.traits().accumulator_size, aggregator.traits().accumulator_alignment)) {}

WindowStore::~WindowStore() {
  if (destroys_) pool_.for_each([this](WindowState& state) { aggregator_.destroy(accumulator(state)); });
}

template <class IsSurelyIt>
WindowState& WindowStore::first_from(const WindowList& list, const Window& bound,
                                     const IsSurelyIt& is_surely_it) {
  constexpr std::size_t short_walk = 8;
  const auto nearer = [&](const WindowState& state) -> WindowState* {
    if (state.window < bound) return state.next;
    const bool is_it = is_surely_it(state) || state.previous == nullptr || state.previous->window < bound;
    return is_it ? nullptr : state.previous;
  };

  WindowState* state = list.last;
  for (std::size_t steps = 0; steps < short_walk; ++steps) {
    WindowState* const further = nearer(*state);
    if (further == nullptr) return *state;
    state = further;
  }
  if (list.first->window >= bound) return *list.first;

  // A long walk leaves index entries behind, so that no walk is taken twice.
  if (WindowState* const indexed = index_.near(list, bound.end)) state = indexed;
  for (std::size_t steps = 1; WindowState* const further = nearer(*state); ++steps) {
    state = further;
    if (steps % short_walk == 0) add_to_index(list, *state);
  }
  add_to_index(list, *state);
  return *state;
}

/// Indexes a window. A session may grow afterwards, and its entry is then a little off, but still in order.
void WindowStore::add_to_index(const WindowList& list, WindowState& state) {
  if (state.is_indexed) return;
  state.is_indexed = true;
  index_.add({&list, state.window.end, &state});
}

WindowState& WindowStore::search_or_open(WindowList& list, const Window& window) {
  const auto is_same = [&](const WindowState& other) { return other.window == window; };
  const bool goes_last = list.last == nullptr || list.last->window < window;
  WindowState* const next = goes_last ? nullptr : &first_from(list, window, is_same);
  if (next != nullptr && is_same(*next)) return *next;

  if (spare_ == nullptr) spare_ = &pool_.append();
  aggregator_.create(accumulator(*spare_));
  WindowState& state = *std::exchange(spare_, spare_->next);
  prefetch_line(spare_);
  state = {.window = window,
           .previous = std::exchange(next != nullptr ? next->previous : list.last, &state),
           .next = next};
  pool_.begin_life(state);
  (state.previous != nullptr ? state.previous->next : list.first) = &state;
  return state;
}

void WindowStore::erase(WindowList& list, WindowState& state) {
  if (state.is_indexed) index_.remove({&list, state.window.end, &state});
  (state.previous != nullptr ? state.previous->next : list.first) = state.next;
  (state.next != nullptr ? state.next->previous : list.last) = state.previous;
  if (list.first_armed == &state) list.first_armed = state.next;
  if (destroys_) aggregator_.destroy(accumulator(state));
  pool_.end_life(state);
  state.next = std::exchange(spare_, &state);
}

WindowState* WindowStore::first_ending_after(const WindowList& list, Timestamp time) {
  if (list.last == nullptr || list.last->window.end <= time) return nullptr;
  return &first_from(list, {Timestamp::min(), time + tick},
                     [time](const WindowState& state) { return state.window.start <= time; });
}

}  // namespace tidemark::detail
