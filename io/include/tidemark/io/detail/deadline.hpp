#pragma once

#include <chrono>
#include <thread>

#include "tidemark/detail/clock.hpp"
#include "tidemark/time.hpp"

namespace tidemark::io::detail {

using tidemark::detail::Clock;
using tidemark::detail::real_clock;
using tidemark::detail::SteadyTime;

/// When to give up waiting for a server. The clock must outlive it.
class Deadline {
 public:
  Deadline(const Clock& clock, Duration from_now)
      : clock_(&clock), at_(tidemark::detail::after(clock.steady_time(), from_now)) {}

  [[nodiscard]] bool has_passed() const { return clock_->steady_time() >= at_; }

 private:
  const Clock* clock_;
  SteadyTime at_;
};

/// Calls `ask` until its answer is true or the deadline has passed, and returns the last answer. It asks at
/// least once.
template <class Ask>
auto keep_trying(const Deadline& deadline, const Ask& ask) {
  auto answer = ask();
  for (; !answer && !deadline.has_passed(); answer = ask())
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  return answer;
}

}  // namespace tidemark::io::detail
