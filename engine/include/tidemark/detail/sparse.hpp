#pragma once

#include <cstddef>
#include <span>

#include "tidemark/detail/array.hpp"

namespace tidemark::detail {

/// Grows an array, as `resize(size, value)` does. That call reads its value again after each store, and so
/// takes many times as long.
template <class T>
void grow_with(Array<T>& values, std::size_t size, const T value) {
  const std::size_t old_size = values.size();
  values.resize(size);
  for (T& added : std::span{values}.subspan(old_size)) added = value;
}

/// An optional column. It ends with its last value that is not the default, so a batch that has only defaults
/// pays nothing for it.
template <class T>
class Sparse {
 public:
  Sparse() = default;
  explicit Sparse(T absent) : absent_(absent) {}

  [[nodiscard]] const T& operator[](std::size_t index) const {
    return index < values_.size() ? values_[index] : absent_;
  }

  void set(std::size_t index, const T& value) {
    if (index < values_.size()) {
      values_[index] = value;
    } else if (value != absent_) {
      if (index > values_.size()) grow_with(values_, index, absent_);
      values_.push_back(value);
    }
  }

  /// Makes the column `size` values long. The caller must set them all.
  std::span<T> fill(std::size_t size) {
    values_.resize(size);
    return values_;
  }

  /// Stores at least `size` values, so that a loop can go through them.
  std::span<T> dense(std::size_t size) {
    if (size > values_.size()) grow_with(values_, size, absent_);
    return values_;
  }

  [[nodiscard]] std::span<const T> stored() const { return values_; }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  void truncate(std::size_t size) {
    if (size < values_.size()) values_.resize(size);
  }
  void clear() { values_.clear(); }

 private:
  Array<T> values_;
  T absent_{};
};

}  // namespace tidemark::detail
