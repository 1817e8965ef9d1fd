#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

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

/// For a loop that reads an array which another core has written. A shard takes many arrays by turns, a few
/// hundred values of each, and the processor does not look far enough ahead for that by itself.
template <class T>
void prefetch_to_read_after(const T* value) {
  constexpr std::size_t distance = 320 * sizeof(T);
  // A pointer may not go past the end of its array.
  prefetch_line(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(value) + distance));
}

/// For a loop that fills an array which another core read in an earlier round. That core must give up each
/// cache line first, so the loop asks for the line some way after the one that it is writing.
inline void prefetch_to_write_after([[maybe_unused]] const void* address) {
#ifdef __x86_64__
  // The builtin would ask only to read, unless the whole program were compiled for newer processors.
  asm volatile("prefetchw 512(%0)" : : "r"(address));
#elif defined(__aarch64__)
  asm volatile("prfm pstl1keep, [%0, 512]" : : "r"(address));
#endif
}

}  // namespace tidemark::detail
