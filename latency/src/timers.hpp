#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "schedule.hpp"
#include "ticks.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/latency/results.hpp"

namespace tidemark::latency {

/// Calls a function at a given time, on a thread of its own, and perhaps once more as it stops. The
/// kernel's timer has no slack, and setting it wakes no thread.
class WakeTimer {
 public:
  explicit WakeTimer(std::function<void()> ring);

  void set(SteadyTime time) const;

  /// Returns once the function will not be called again.
  void stop() { thread_ = {}; }

 private:
  std::function<void()> ring_;
  io::detail::Descriptor timer_;
  std::jthread thread_;
};

/// A thread that does nothing but wake on a schedule. No job on this machine could be more punctual.
///
/// It shares no lock with the job and allocates nothing, so a stall of the job does not hold it up.
class BareTimer {
 public:
  explicit BareTimer(Seconds length);

  /// Makes the timer tick for its length from `time` on. Any thread may call this, once.
  void start(SteadyTime time);

  /// The floor has no samples if the kernel does not tell how long a thread was queued.
  [[nodiscard]] Floor finish();

 private:
  void wake();

  Ticks ticks_;
  std::atomic<SteadyTime> start_{SteadyTime::max()};
  io::detail::Descriptor schedstat_;
  WakeTimer timer_;
};

}  // namespace tidemark::latency
