#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/graph.hpp"
#include "tidemark/counter.hpp"
#include "tidemark/live_status.hpp"
#include "tidemark/run_options.hpp"
#include "watch/stopwatch.hpp"

namespace tidemark::detail {

class Checkpointer;
class Meters;

/// Where a run leaves its status, for any thread to read. A reader never waits for the run's work.
class Monitor {
 public:
  Monitor();
  ~Monitor();

  /// Adds to the plan what `options` ask to have watched. They must outlive the run.
  void begin(const Graph& graph, Plan& plan, const RunOptions& options);

  /// For when the stages have been restored.
  void resume(const Checkpointer& checkpointer);
  void enter(LiveStatus::Phase phase);

  /// Takes the exception in hand as the reason.
  void fail();
  void note_checkpoint(std::uint64_t number);
  void publish(std::vector<InputStatus> inputs, WallTime as_of);
  [[nodiscard]] Stopwatch& held_back() { return held_back_; }

  [[nodiscard]] Counter counter(const std::string& name);
  [[nodiscard]] LiveStatus status(RunSummary summary) const;

 private:
  mutable std::mutex mutex_;
  LiveStatus::Phase phase_ = LiveStatus::Phase::starting;
  std::string failure_;
  std::size_t threads_ = 0;
  std::set<std::string> unlisted_;  ///< The steps that the outline leaves out.
  std::optional<WallTime> began_;
  std::optional<WallTime> ended_;
  std::optional<std::uint64_t> checkpoint_;
  WallTime checkpointed_;
  std::vector<InputStatus> inputs_;
  WallTime published_;
  Stopwatch held_back_;
  std::unique_ptr<Meters> meters_;
  std::map<std::string, Counter> counters_;
};

}  // namespace tidemark::detail
