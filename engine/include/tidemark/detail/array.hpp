#pragma once

#include <memory>
#include <type_traits>
#include <vector>

namespace tidemark::detail {

/// An allocator that writes nothing where it is given no value.
template <class T>
struct LeavesUnset : std::allocator<T> {
  static_assert(std::is_trivially_copyable_v<T>);

  LeavesUnset() = default;

  template <class Other>
  explicit LeavesUnset(const LeavesUnset<Other>& /*other*/) {}

  void construct(T* /*place*/) const {}
};

/// A column of a batch. `resize(size)` leaves the new values for the caller to set. Another core has often
/// read the memory last, and a pass that only zeroed it would do nothing but wait for that core.
template <class T>
using Array = std::vector<T, LeavesUnset<T>>;

}  // namespace tidemark::detail
