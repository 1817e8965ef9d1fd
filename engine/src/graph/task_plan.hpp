#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "graph/round.hpp"

namespace tidemark::detail {

/// A piece of the work that is done on every round.
struct Task {
  enum class Kind : std::uint8_t {
    parallel,  ///< The task keeps nothing between rounds, so it can work on several at once.
    ordered,   ///< The task takes one round at a time, by number.
    blocking   ///< The task is ordered, and runs on a thread of its own.
  };

  Kind kind;
  std::vector<std::size_t> after;  ///< The tasks that must be done with a round first.
  std::function<void(Round&)> run;

  /// Whether a blocking task has nothing to do for a round, which then wakes no thread.
  std::function<bool(const Round&)> is_idle;

  /// Whether a blocking task is sure not to wait in a round, so that a worker can run it.
  std::function<bool(const Round&)> is_prompt;

  /// The worker that should run the task if it can, because that core's cache has the task's state.
  std::optional<std::size_t> preferred_worker;

  [[nodiscard]] bool may_block_on(const Round& round) const {
    return kind == Kind::blocking && !is_idle(round) && !(is_prompt && is_prompt(round));
  }
};

/// The graph as the scheduler sees it. A task comes later in the list than those it waits for.
struct TaskPlan {
  std::size_t shards = 1;
  std::size_t slots = 1;  ///< How many rounds can be under way.
  std::size_t batch_size = 1;
  std::vector<Task> tasks;

  std::size_t add(Task task) {
    tasks.push_back(std::move(task));
    return tasks.size() - 1;
  }

  /// Adds an ordered task that waits for all the others so far.
  void add_last(std::function<void(Round&)> run) {
    std::vector<std::size_t> all(tasks.size());
    std::iota(all.begin(), all.end(), 0);
    add({Task::Kind::ordered, std::move(all), std::move(run)});
  }
};

}  // namespace tidemark::detail
