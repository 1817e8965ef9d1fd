#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

namespace tidemark::sinks {

/// How many threads to use for work that mostly waits for a disk or a server.
inline constexpr std::size_t waiting_threads = 8;

/// Calls `use` with each index below `count`, on at most `threads` at once. The first exception ends it.
template <class Use>
void in_parallel(std::size_t count, std::size_t threads, const Use& use) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) use(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(count, threads)) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace tidemark::sinks
