#pragma once

#include <chrono>
#include <thread>

#include "tidemark/time.hpp"

namespace tidemark::io::detail {

/// A broker that has just started may deny a topic, or its newest partitions, for a moment.
inline constexpr Duration missing_until_deleted = std::chrono::seconds{10};

/// Leaders and coordinators may be in the course of being chosen, as they are for a new topic or group.
template <class Ask>
auto keep_trying(Duration patience, const Ask& ask) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + patience;
  auto answer = ask();
  for (; !answer && Clock::now() < deadline; answer = ask())
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  return answer;
}

}  // namespace tidemark::io::detail
