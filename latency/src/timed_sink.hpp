#pragma once

#include <array>
#include <deque>
#include <memory>
#include <span>

#include "schedule.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::latency {

/// Times in seconds. A deque grows without the pause of a copy.
using Samples = std::deque<float>;

/// What one sink received.
struct SinkSamples {
  std::array<Samples, 4> latencies;  ///< By `Timing`.
  Samples waits;                     ///< From the end of each on-time pane's window until it was due.
};

struct SinkTiming {
  /// The stream's clock after each step, or `max_time` for one that ends a source, whose panes are left out.
  std::span<const Timestamp> steps;

  const Pace& pace;
  Timestamp counts_from;
  Timestamp stalls_at = max_time;  ///< The first result that is due after this blocks the sink for `stall`.
  Duration stall{};
};

/// Notes, once `sink` has been given a result, how long ago that was due.
[[nodiscard]] std::unique_ptr<Sink<Row>> timed(std::unique_ptr<Sink<Row>> sink, const SinkTiming& timing,
                                               SinkSamples& samples);

}  // namespace tidemark::latency
