#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "graph/graph.hpp"
#include "runtime/executor.hpp"

namespace tidemark::detail {

/// What other threads can ask of a run, and learn of it.
class RunControl {
 public:
  /// A request overrides those that are before it in this list.
  enum class Request : std::uint8_t { none, drain, interrupt, stop };

  void request(Request request);
  [[nodiscard]] Request requested() const { return requested_; }

  /// Sets the executor to wake at a request, or null once there is none.
  void attach(Executor* executor);

  void wake();

  void begin_summary(const Graph& graph, RunSummary earlier);
  void note_interrupted();

  void publish(const std::vector<WatermarkStatus>& status);
  [[nodiscard]] std::vector<WatermarkStatus> status() const;

  /// Adds a finished round to the summary, and empties the round.
  void retire(Round& round, bool succeeded);
  [[nodiscard]] RunSummary summary() const;

 private:
  mutable std::mutex mutex_;
  std::atomic<Request> requested_ = Request::none;
  Executor* executor_ = nullptr;
  RunSummary summary_;
  std::vector<WatermarkStatus> status_;
};

}  // namespace tidemark::detail
