#pragma once

#include <mutex>
#include <utility>

#include "tidemark/detail/clock.hpp"
#include "tidemark/live_status.hpp"

namespace tidemark::detail {

/// Sums the laps that any threads run, those under way included, so that work that is stuck shows.
class Stopwatch {
 public:
  explicit Stopwatch(const Clock& clock) : clock_(clock) {}

  class Lap {
   public:
    explicit Lap(Stopwatch& stopwatch) : stopwatch_(stopwatch) { stopwatch_.change_laps(1); }
    Lap(const Lap&) = delete;
    Lap& operator=(const Lap&) = delete;
    ~Lap() { stopwatch_.change_laps(-1); }

   private:
    Stopwatch& stopwatch_;
  };

  struct Reading {
    Seconds total;
    Seconds present;  ///< The time since a lap last began or ended, if any is under way.
  };

  [[nodiscard]] Reading read() const {
    const std::scoped_lock lock{mutex_};
    const Seconds present = laps_ > 0 ? clock_.steady_time() - changed_ : Seconds{};
    return {total_ + present * laps_, present};
  }

 private:
  void change_laps(int change) {
    const std::scoped_lock lock{mutex_};
    const SteadyTime now = clock_.steady_time();
    total_ += (now - std::exchange(changed_, now)) * laps_;
    laps_ += change;
  }

  const Clock& clock_;
  mutable std::mutex mutex_;
  SteadyTime::duration total_{};
  SteadyTime changed_;
  int laps_ = 0;
};

}  // namespace tidemark::detail
