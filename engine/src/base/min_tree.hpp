#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {

/// A list of values that knows its least, at a logarithmic cost for each change: a tournament tree.
template <class T>
class MinTree {
 public:
  /// `absent` is greater than any value. It stands for an entry that takes no part.
  explicit MinTree(T absent) : absent_(absent), nodes_(2, absent) {}

  [[nodiscard]] const T& least() const { return nodes_[1]; }

  void set(std::size_t index, const T& value) {
    while (index >= leaves()) grow();
    replace(index, value);
  }

  /// Sets an index that has been set before, and returns the least value.
  T replace(std::size_t index, T value) {
    TIDEMARK_ASSERT(index < leaves());
    T* const nodes = nodes_.data();
    std::size_t node = leaves() + index;
    for (nodes[node] = value; node > 1; nodes[node /= 2] = value) {
      const T sibling = nodes[node ^ 1U];
      value = sibling < value ? sibling : value;
    }
    return value;
  }

  void clear() { nodes_.assign(2, absent_); }
  void remove(std::size_t index) { set(index, absent_); }

  [[nodiscard]] T least_without(std::size_t index) const {
    T least = absent_;
    for (std::size_t node = leaves() + index; node > 1; node /= 2) least = std::min(least, nodes_[node ^ 1U]);
    return least;
  }

 private:
  [[nodiscard]] std::size_t leaves() const { return nodes_.size() / 2; }

  void grow() {
    const std::vector<T> old(nodes_.begin() + leaves(), nodes_.end());
    nodes_.assign(4 * old.size(), absent_);
    for (std::size_t i = 0; i < old.size(); ++i) set(i, old[i]);
  }

  T absent_;
  std::vector<T> nodes_;
};

}  // namespace tidemark::detail
