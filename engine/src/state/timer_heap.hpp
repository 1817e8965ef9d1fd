#pragma once

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// The timers of one key's windows, earliest first. A timer is not removed until it comes to the top. The
/// members take an `is_stale` function, which tells the timers that no longer count, for example by an
/// `epoch` that their owner has left.
template <class Owner>
class TimerHeap {
 public:
  struct Entry {
    Timestamp time;
    Owner* owner;
    std::uint64_t epoch;
  };

  template <class IsStale>
  void push(const Entry& entry, const IsStale& is_stale) {
    if (entries_.size() == entries_.capacity()) sweep(is_stale);
    entries_.push_back(entry);
    std::ranges::push_heap(entries_, std::greater{}, &Entry::time);
  }

  /// The time of the first timer, or the maximum if there is none.
  template <class IsStale>
  [[nodiscard]] Timestamp first(const IsStale& is_stale) {
    while (!entries_.empty() && is_stale(entries_.front())) pop();
    return entries_.empty() ? Timestamp::max() : entries_.front().time;
  }

  /// Removes the timer whose time `first` has just given.
  Owner& pop() {
    std::ranges::pop_heap(entries_, std::greater{}, &Entry::time);
    Owner& owner = *entries_.back().owner;
    entries_.pop_back();
    return owner;
  }

  /// All the timers, stale ones too.
  [[nodiscard]] std::span<const Entry> all() const { return {entries_.data(), entries_.size()}; }

 private:
  /// Removes the stale timers, and leaves at least half the room free, so that the cost for each timer is
  /// constant.
  template <class IsStale>
  void sweep(const IsStale& is_stale) {
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_stale), entries_.end());
    std::ranges::make_heap(entries_, std::greater{}, &Entry::time);
    entries_.reserve(2 * entries_.size());
  }

  boost::container::small_vector<Entry, 1> entries_;
};

}  // namespace tidemark::detail
