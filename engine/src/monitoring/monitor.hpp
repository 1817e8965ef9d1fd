#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "monitoring/stopwatch.hpp"
#include "tidemark/counter.hpp"
#include "tidemark/live_status.hpp"
#include "tidemark/run_options.hpp"

namespace tidemark::detail {

class Checkpointer;
class Meters;

/// Where a run leaves its status, for any thread to read. A reader never waits for the run's work.
class Monitor {
 public:
  explicit Monitor(const Clock& clock);
  ~Monitor();

  /// Adds to the plan what `options` ask to have measured or traced. They must outlive the run.
  void begin(const Graph& graph, TaskPlan& plan, const RunOptions& options);

  /// Starts from the last checkpoint, once the stages have been restored.
  void resume(const Checkpointer& checkpointer);
  void enter(LiveStatus::Phase phase);

  /// Marks the run as failed, with the exception in hand as the reason.
  void fail();
  void note_checkpoint(std::uint64_t number);
  void publish(std::vector<InputStatus> inputs, SteadyTime as_of);
  [[nodiscard]] Stopwatch& held_back() { return held_back_; }

  [[nodiscard]] Counter counter(const std::string& name);
  [[nodiscard]] LiveStatus status(RunSummary summary) const;

 private:
  const Clock& clock_;
  mutable std::mutex mutex_;
  LiveStatus::Phase phase_ = LiveStatus::Phase::starting;
  std::string failure_;
  std::size_t threads_ = 0;
  std::set<std::string> unlisted_;  ///< The steps that the outline leaves out.
  std::optional<SteadyTime> began_;
  std::optional<SteadyTime> ended_;
  std::optional<std::uint64_t> checkpoint_;
  SteadyTime checkpointed_;
  std::vector<InputStatus> inputs_;
  SteadyTime published_;
  Stopwatch held_back_{clock_};
  std::unique_ptr<Meters> meters_;
  std::map<std::string, Counter> counters_;
};

}  // namespace tidemark::detail
