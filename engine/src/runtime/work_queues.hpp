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
#include "time/wall_time.hpp"

namespace tidemark::detail {

/// Says which worker does what, and who rests. A worker takes first a turn of the coordinator, then its own
/// work, then that which is nobody's, and last another's.
///
/// A pool's one queue would not do. It cannot wake the worker whose cache has a shard, and it wakes some
/// other for each small step, which takes longer than the step.
class WorkQueues {
 public:
  /// Runs the coordinator until it waits, and returns until when at most; or nothing, once it has ended.
  using Turn = std::function<std::optional<WallTime>()>;

  /// Whether to wake a worker, or to count on the calling one.
  enum class Help : bool { none, wanted };

  WorkQueues(std::size_t workers, Turn turn) : workers_(workers), turn_(std::move(turn)) {}

  void add(Executor::Work work, Help help);
  void add_for(std::size_t worker, Executor::Work work);
  void ask_for_turn(Help help);

  /// Returns when the coordinator has ended and all work is done.
  void work_as(std::size_t worker);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Worker {
    std::deque<Executor::Work> inbox;
    std::condition_variable bell;
    bool is_resting = false;
    WallTime rests_until;
  };

  void take_turn(Lock& lock);
  [[nodiscard]] Executor::Work take_work(Worker& worker);
  void rest(Worker& worker, Lock& lock);

  /// When there is next something to do.
  [[nodiscard]] WallTime next_duty() const;

  /// Unlocks, and sees that some resting worker is up by that time.
  void call_by(WallTime time, Lock& lock);
  void call(Worker& worker, Lock& lock);

  std::mutex mutex_;
  std::vector<Worker> workers_;
  std::vector<Worker*> resting_;  ///< The last has the warmest cache.
  std::deque<Executor::Work> shared_;
  std::size_t waiting_ = 0;     ///< Pieces of work in all queues.
  std::size_t unfinished_ = 1;  ///< Those under way too, and the coordinator.

  Turn turn_;
  WallTime next_turn_ = WallTime::min();
  bool is_turn_taken_ = false;  ///< It stays so after the last.
};

}  // namespace tidemark::detail
