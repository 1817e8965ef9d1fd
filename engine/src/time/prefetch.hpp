#pragma once

namespace tidemark::detail {

/// Starts to load an address, which may be null, into the cache.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // To GCC a prefetch is no effect, so it would delete each call of a function that does nothing else.
  asm volatile("");
}

}  // namespace tidemark::detail
