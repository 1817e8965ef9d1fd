#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "tidemark/detail/clock.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

namespace tidemark::latency {

using detail::SteadyTime;
using Seconds = std::chrono::duration<double>;

/// When a source's entries come, by the stream's own clock. An entry is a record or a recorded event.
struct Schedule {
  std::vector<Timestamp> clocks;  ///< The highest time of arrival up to each entry.

  /// The numbers of entries after which a chunk ends. Up to the next, a poll gives just what it is asked for.
  std::vector<std::size_t> cuts;

  std::size_t records = 0;
};

/// Reads all of `source`, which has one split, never waits, and counts its entries in `Position::count`.
[[nodiscard]] Schedule schedule_of(Source<Row>& source, const ReadOptions<Row>& options);

/// Lays the stream's clock on the wall clock. Whether the job keeps up makes no difference to it.
class Pace {
 public:
  Pace(const detail::Clock& clock, Timestamp stream_start, double speed,
       std::function<void(SteadyTime)> on_start)
      : clock_(clock), stream_start_(stream_start), speed_(speed), on_start_(std::move(on_start)) {}

  /// Makes `stream_start` due now, unless it has been called before.
  void start() {
    std::call_once(started_, [this] {
      start_ = now();
      on_start_(start_);
    });
  }

  [[nodiscard]] SteadyTime due(Timestamp clock) const {
    const Seconds wait = Seconds{std::max(clock, stream_start_) - stream_start_} / speed_;
    return start_ + std::chrono::duration_cast<SteadyTime::duration>(wait);
  }

  [[nodiscard]] SteadyTime now() const { return clock_.steady_time(); }
  [[nodiscard]] SteadyTime started_at() const { return start_; }

 private:
  const detail::Clock& clock_;
  Timestamp stream_start_;
  double speed_;
  std::function<void(SteadyTime)> on_start_;
  std::once_flag started_;
  SteadyTime start_;
};

}  // namespace tidemark::latency
