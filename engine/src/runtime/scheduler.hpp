#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "graph/task_plan.hpp"
#include "runtime/executor.hpp"

// The scheduler takes each round through a fixed plan of tasks. A task starts on a round as soon as the tasks
// before it are done with that round, so several rounds are under way at once, as on an assembly line. A
// grouping between a source and a sink, on two threads, has this plan:
//
//   assemble -> route -> shard 0 -> gather -> encode -> write -> retire
//                     -> shard 1 ->
//
// `assemble`, `route` and `encode` are parallel, and may work on any number of rounds at once. The others are
// ordered: each takes one round at a time, in the order of launching, so its state needs no lock. A task has
// no thread of its own. Whichever thread makes it ready runs it, or posts it to the worker whose cache has
// its state.
//
// The rounds are the credits of the back-pressure: when all are under way, none can be filled. A task that
// throws fails its round and all later ones, and of several failures the one at the earliest step is
// reported, so that the error too is the same for any number of threads.

namespace tidemark::detail {

/// Takes rounds through a plan's tasks, each task as soon as those before it are done.
class Scheduler {
 public:
  /// `retire` sees each round last, in order, failed or not.
  Scheduler(TaskPlan plan, std::vector<std::unique_ptr<Round>> rounds, std::function<void(Round&)> retire,
            Executor& executor);
  ~Scheduler();

  [[nodiscard]] bool has_free_round() const { return launched_ - retired_ + held_ < rounds_.size(); }

  /// Returns a round to fill, of which there must be one. If it can be, it is one whose buffers `worker` last
  /// wrote.
  [[nodiscard]] Round& free_round(std::optional<std::size_t> worker);
  void launch(Round& round);

  /// Keeps a round that has been filled from being given out again until it is launched.
  void hold(const Round& round);

  [[nodiscard]] bool idle() const { return retired_ == launched_; }
  [[nodiscard]] bool failed() const { return first_failed_round_ != no_round; }

  /// Whether neither this round nor an earlier one has failed so far.
  [[nodiscard]] bool is_sound(const Round& round) const { return round.number < first_failed_round_; }

  /// The earliest failure. Ask only once the scheduler is idle.
  [[nodiscard]] std::exception_ptr error() const { return error_; }

 private:
  static constexpr std::uint64_t no_round = std::numeric_limits<std::uint64_t>::max();

  struct Job {
    std::size_t task;
    Round* round;
  };

  struct OrderedQueue;
  struct RoundState;
  using Jobs = std::vector<Job>;

  void work_through(Jobs jobs);
  void post_to_preferred_workers(Jobs& jobs);
  void share(Jobs& jobs);
  void post(const Job& job);
  void drain(std::size_t task, Jobs& ready, bool may_block);
  void execute(const Job& job, Jobs& ready);
  bool attempt(const Job& job);
  void note_failure(const Job& job, Moment moment, std::exception_ptr error);

  TaskPlan plan_;
  Executor& executor_;
  std::vector<std::vector<std::size_t>> successors_;
  /// The queue of each task, which is null for a parallel one.
  std::vector<std::unique_ptr<OrderedQueue>> queues_;
  std::vector<std::unique_ptr<RoundState>> rounds_;
  std::uint64_t launched_ = 0;
  std::size_t held_ = 0;
  std::atomic<std::uint64_t> retired_ = 0;

  std::atomic<std::uint64_t> first_failed_round_ = no_round;
  std::mutex failure_mutex_;
  std::tuple<std::uint64_t, Moment, std::size_t> failure_order_{no_round, {}, 0};
  std::exception_ptr error_;
};

}  // namespace tidemark::detail
