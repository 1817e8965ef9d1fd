#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "collector.hpp"
#include "tidemark/driver/interruption.hpp"
#include "tidemark/driver/progress.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::python {

/// A job that runs on a thread of its own, so that Python's is free to take signals and show progress. That
/// thread calls `wait` again and again, and does there what the program's supervisor does. No member needs
/// the interpreter's lock.
class Run : public std::enable_shared_from_this<Run> {
 public:
  explicit Run(jobs::JobSpec job);

  /// Runs a pipeline that is already built. The job then gives only the options of its `run`, and the caller
  /// tells the user what was dropped.
  Run(jobs::JobSpec job, std::unique_ptr<Pipeline> pipeline, bool is_live);

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  // Before the start, at most one of these takes the place of the job's only sink.

  void collect(Collected collected);

  /// The sink offers each batch, and waits until the caller has been through it. So no checkpoint passes a
  /// row that the caller has not had.
  void offer_records();

  void start();

  /// Returns whether the run is over. It returns early for that, for an offer, and once before the run
  /// commits: a signal may have ended the input too, and then must be heard first.
  bool wait(std::chrono::duration<double> longest);

  /// What is on offer, perhaps nothing. The next `wait` lets the sink go on.
  [[nodiscard]] std::vector<Value> take_records();

  /// What the program does at its first signal.
  void interrupt(int signal);

  /// Ends the run without a commit, unless that has begun.
  void abandon();

  /// A bar or a watermark, with the counts. Empty unless the pipeline is running.
  [[nodiscard]] std::string status_line();

  // Once it is over.

  /// Throws what has failed the run.
  [[nodiscard]] const RunSummary& summary() const;
  [[nodiscard]] const std::optional<SharedTable>& table() const { return table_; }

 private:
  class Offerer;

  /// The state of a request that the run's thread waits on. `seen` means that Python's thread has yet to
  /// answer it.
  enum class Request : std::uint8_t { none, made, seen };

  void work();
  [[nodiscard]] RunSummary build_and_run();
  [[nodiscard]] bool is_standing_by() const;
  void offer(std::vector<Value> records);
  void ask_to_commit(const RunSummary& summary);
  void await_answer(Request& request, std::unique_lock<std::mutex>& lock);

  jobs::JobSpec job_;
  jobs::Hooks hooks_;
  driver::Interruption interruption_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Pipeline> pipeline_ = std::make_unique<Pipeline>();
  std::optional<driver::Progress> progress_;
  std::optional<driver::StatusLine> status_line_;
  tidemark::detail::SteadyTime began_;
  std::vector<Value> offered_;
  Request offer_ = Request::none;
  Request commit_ = Request::none;
  bool is_built_ = false;
  bool is_failed_by_signal_ = false;
  bool is_abandoned_ = false;
  bool is_over_ = false;

  RunSummary summary_;
  std::optional<SharedTable> table_;
  std::exception_ptr failure_;
};

}  // namespace tidemark::python
