#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "runtime/round.hpp"

namespace tidemark::detail {

/// A piece of the work on every round.
struct Task {
  enum class Kind : std::uint8_t {
    parallel,  ///< It keeps nothing between rounds, so it can work on several at once.
    ordered,   ///< One round at a time, by number.
    blocking   ///< Ordered, and on a thread of its own.
  };

  Kind kind;
  std::vector<std::size_t> after;  ///< The tasks that must be done with a round first.
  std::function<void(Round&)> run;

  /// For a blocking task: whether it has nothing to do for a round, which then wakes no thread.
  std::function<bool(const Round&)> is_idle;

  /// For a blocking task: whether it is sure not to wait in a round, so that a worker can run it.
  std::function<bool(const Round&)> is_prompt;

  /// The worker that should run it if it can, because that core's cache has its state.
  std::optional<std::size_t> home;

  [[nodiscard]] bool may_block_on(const Round& round) const {
    return kind == Kind::blocking && !is_idle(round) && !(is_prompt && is_prompt(round));
  }
};

/// The graph as the scheduler sees it. A task comes later in the list than those it waits for.
struct Plan {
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
