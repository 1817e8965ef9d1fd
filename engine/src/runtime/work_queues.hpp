#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/executor.hpp"
#include "tidemark/detail/clock.hpp"

namespace tidemark::detail {

/// Says which worker does what, and which are parked. A worker first runs the coordinator if that is due,
/// then its own work, then work that is nobody's, and last it steals another's.
///
/// A pool's one queue would not do. It cannot wake the worker whose cache has a shard, and it wakes some
/// other worker for each small step, which takes longer than the step.
class WorkQueues {
 public:
  /// Runs the coordinator until it waits, and returns its deadline, or nothing once it has ended.
  using Resume = std::function<std::optional<SteadyTime>()>;

  /// Whether to wake a worker, or to count on the calling one.
  enum class Help : bool { none, wanted };

  WorkQueues(std::size_t workers, const Clock& clock, Resume resume)
      : clock_(clock), workers_(workers), resume_(std::move(resume)) {}

  void add(Executor::Work work, Help help);
  void add_for(std::size_t worker, Executor::Work work);
  void wake_coordinator(Help help);

  /// Works on the calling thread. Returns when the coordinator has ended and all work is done.
  void work_as(std::size_t worker);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Worker {
    std::deque<Executor::Work> inbox;
    std::condition_variable wakeup;
    bool is_parked = false;
    SteadyTime parked_until;
  };

  void run_coordinator(Lock& lock);
  [[nodiscard]] Executor::Work take_work(Worker& worker);
  void park(Worker& worker, Lock& lock);

  /// When there is next something to do.
  [[nodiscard]] SteadyTime next_duty() const;

  /// Unlocks, and sees that some parked worker is awake by that time.
  void unpark_by(SteadyTime time, Lock& lock);
  void unpark(Worker& worker, Lock& lock);

  const Clock& clock_;
  std::mutex mutex_;
  std::vector<Worker> workers_;
  std::vector<Worker*> parked_;  ///< The last parked worker has the warmest cache.
  std::deque<Executor::Work> shared_;
  std::size_t waiting_ = 0;     ///< How many pieces of work are in all the queues.
  std::size_t unfinished_ = 1;  ///< This counts the work under way too, and the coordinator.

  Resume resume_;
  SteadyTime coordinator_due_ = SteadyTime::min();
  bool is_coordinator_running_ = false;  ///< This stays set once the coordinator has ended.
};

}  // namespace tidemark::detail
