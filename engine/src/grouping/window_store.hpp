#pragma once

#include <cstddef>
#include <cstdint>

#include "base/pool.hpp"
#include "grouping/skip_index.hpp"
#include "tidemark/detail/aggregator.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// One key's window, from its first element until it expires or merges into another. Its accumulator follows
/// it in memory, and then whatever its trigger and its mode need. With a sum it fills one cache line.
struct WindowState {
  Window window;
  WindowState* previous = nullptr;  ///< A key's windows are linked in the order in which they close.
  WindowState* next = nullptr;
  bool alive : 1 = false;
  bool armed : 1 = false;  ///< The trigger asked for a visit at the window's end. New bounds undo that.
  /// Elements came since the last firing. A merge keeps this from any source.
  bool has_new_data : 1 = false;
  bool touched : 1 = false;        ///< The window is on the list of those that may be about to fire.
  bool awaits_slices : 1 = false;  ///< The elements so far are in slices, not in the accumulator.
  bool is_indexed : 1 = false;
  /// How many panes the window has emitted. New bounds start the count again.
  std::uint64_t panes : 56 = 0;
};

/// One key's windows.
struct WindowList {
  WindowState* last = nullptr;  ///< The window that closes last, which most elements are for.
  WindowState* first = nullptr;
  /// No window before this one is armed. It may not be armed itself.
  WindowState* first_armed = nullptr;
};

/// The windows of one shard of a grouping, in a list for each key.
class WindowStore {
 public:
  explicit WindowStore(const Aggregator& aggregator);
  WindowStore(const WindowStore&) = delete;
  WindowStore& operator=(const WindowStore&) = delete;
  ~WindowStore();

  /// The pool of windows, to which others add the parts that follow each window.
  [[nodiscard]] Pool<WindowState>& pool() { return pool_; }
  [[nodiscard]] const Pool<WindowState>& pool() const { return pool_; }
  [[nodiscard]] PoolPart<std::byte> accumulators() const { return accumulator_; }
  [[nodiscard]] void* accumulator(WindowState& state) const { return &accumulator_.of(state); }

  WindowState& find_or_open(WindowList& list, const Window& window) {
    return list.last != nullptr && list.last->window == window ? *list.last : search_or_open(list, window);
  }

  void erase(WindowList& list, WindowState& state);

  /// Finds the first window that ends after `time`, in a list whose windows do not overlap.
  [[nodiscard]] WindowState* first_ending_after(const WindowList& list, Timestamp time);

 private:
  WindowState& search_or_open(WindowList& list, const Window& window);

  /// The first window that is not before `bound`, of which there must be one. The search can end early at one
  /// that `is_surely_it`.
  template <class IsSurelyIt>
  WindowState& first_from(const WindowList& list, const Window& bound, const IsSurelyIt& is_surely_it);
  void add_to_index(const WindowList& list, WindowState& state);

  const Aggregator& aggregator_;
  bool destroys_;
  Pool<WindowState> pool_;
  PoolPart<std::byte> accumulator_;
  WindowState* spare_ = nullptr;  ///< The unused windows form a list, through `next`.
  /// The index has only keys whose windows have been searched far.
  SkipIndex<WindowList, WindowState> index_;
};

}  // namespace tidemark::detail
