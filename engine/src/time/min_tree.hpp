#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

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
    std::size_t node = leaves() + index;
    nodes_[node] = value;
    for (node /= 2; node > 0; node /= 2) nodes_[node] = std::min(nodes_[2 * node], nodes_[2 * node + 1]);
  }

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
