#pragma once

#include <cstddef>

namespace tidemark::detail {

/// Starts to load an address, which may be null, into the cache.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a prefetch to have no effect, so it would delete each call of a function that does nothing
  // else.
  asm volatile("");
}

/// Prefetches all of an object of up to two cache lines, and parts of a larger one.
inline void prefetch_object(const void* object, std::size_t size) {
  if (object == nullptr) return;
  const auto* const bytes = static_cast<const char*>(object);
  prefetch_line(bytes);
  prefetch_line(bytes + size / 2);
  prefetch_line(bytes + size - 1);
}

}  // namespace tidemark::detail
