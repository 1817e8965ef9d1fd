#pragma once

#include "grouping/trigger_runner.hpp"
#include "tidemark/detail/prefetch.hpp"
#include "windowing/window_kinds.hpp"

namespace tidemark::detail {

/// Partial results that overlapping windows share until they fire, so that an element costs one update
/// however many windows it is in. A slice is named by its start. Of the windows that will be made from a run
/// of slices, only the first is open, and it opens the next as it fires.
class Slices {
 public:
  Slices(const SlidingWindows& sliding, KeyWindows& windows, TriggerRunner& trigger);

  [[nodiscard]] const SlidingWindows& sliding() const { return sliding_; }
  [[nodiscard]] PoolPart<WindowList> lists() const { return list_; }
  [[nodiscard]] void* accumulator(WindowState& slice) const { return store_.accumulator(slice); }

  /// Adds an element for `first`, which is not past, and for its later windows.
  void add(StoredKey& key, const Window& first, std::uint32_t element, Timestamp time);

  /// Merges a window's slices into it, if it awaits them, and drops the slices that no later window needs.
  /// Windows must come in order. Returns the next window, if this call has opened it.
  WindowState* fill(StoredKey& key, WindowState& state);

  /// Fills all the key's windows that are past.
  void fill_past(StoredKey& key);

  /// Whether a window after this one has some of the key's slices.
  [[nodiscard]] bool outlast(StoredKey& key, const Window& window) const {
    const WindowState* const last = list_.of(key).last;
    return last != nullptr && last->window.start >= sliding_.next(window).start;
  }

  /// See `KeyedOperator::prefetch_timers`.
  void prefetch(StoredKey& far, StoredKey& near) const {
    prefetch_object(list_.of(far).first, store_.pool().stride());
    prefetch_line(list_.of(far).last);
    if (const WindowState* first = list_.of(near).first) prefetch_object(first->next, store_.pool().stride());
  }

  void drop_before(StoredKey& key, Timestamp time);
  void save(StoredKey& key, Encoder& out) const;
  void load(StoredKey& key, Decoder& in, Revision from);

  // Only commutative aggregates share slices, so a revision may begin or cease to have them. The next two
  // members convert a key.

  /// Lets the key's windows that are not past, which were stored without slices, take elements through them.
  void take_over(StoredKey& key);

  /// Merges all the key's slices into their windows, and leaves it with none.
  void dissolve(StoredKey& key);

 private:
  WindowState* open(StoredKey& key, const Window& window);

  const SlidingWindows& sliding_;
  KeyWindows& windows_;
  TriggerRunner& trigger_;
  WindowStore store_;
  PoolPart<WindowList> list_;
};

}  // namespace tidemark::detail
