#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "keys/stored_key.hpp"
#include "tidemark/element.hpp"

namespace tidemark::detail {

/// A window whose timers are due. Closings sort in the order of output.
struct Closing {
  Window window;
  KeyPrefix key_prefix{};  ///< The prefix settles most ties without a cache miss.
  StoredKey* key = nullptr;
  void* state = nullptr;

  friend bool operator<(const Closing& a, const Closing& b) {
    if (a.window != b.window) return a.window < b.window;
    if (a.key_prefix[0] != b.key_prefix[0]) return a.key_prefix[0] < b.key_prefix[0];
    return a.key_prefix[1] != b.key_prefix[1] ? a.key_prefix[1] < b.key_prefix[1]
                                              : a.key->bytes() < b.key->bytes();
  }
};

/// The windows that have yet to close, least first. Most are known at once and are sorted;
/// only those that come later pay for a heap.
class ClosingQueue {
 public:
  void add(const Window& window, StoredKey& key, void* state) {
    (started_ ? later_ : sorted_).push_back({window, key.prefix(), &key, state});
    if (started_) std::ranges::push_heap(later_, comes_after);
  }

  void start() {
    std::ranges::sort(sorted_, comes_after);
    started_ = true;
  }

  /// The least window, or null when none is left.
  [[nodiscard]] const Closing* front() const {
    if (later_.empty()) return upcoming(0);
    return sorted_.empty() || later_.front() < sorted_.back() ? later_.data() : &sorted_.back();
  }

  /// A window that is about `distance` from the front, for prefetching.
  [[nodiscard]] const Closing* upcoming(std::size_t distance) const {
    return distance < sorted_.size() ? &sorted_[sorted_.size() - 1 - distance] : nullptr;
  }

  void pop() {
    if (front() == upcoming(0)) return sorted_.pop_back();
    std::ranges::pop_heap(later_, comes_after);
    later_.pop_back();
  }

 private:
  static constexpr auto comes_after = [](const Closing& a, const Closing& b) { return b < a; };

  std::vector<Closing> sorted_;
  std::vector<Closing> later_;
  bool started_ = false;
};

}  // namespace tidemark::detail
