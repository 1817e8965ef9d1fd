#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include "checkpoint/checkpointer.hpp"
#include "runtime/executor.hpp"
#include "tidemark/detail/clock.hpp"

namespace tidemark::detail {

/// Says when a run takes a checkpoint, and has each completed in the background. One is under way at a time.
class CheckpointSchedule {
 public:
  CheckpointSchedule(Checkpointer& checkpointer, const Graph& graph, Executor& executor, const Clock& clock)
      : checkpointer_(checkpointer),
        graph_(graph),
        executor_(executor),
        clock_(clock),
        steps_(checkpointer.last().steps_taken) {}

  /// When the next checkpoint should begin, for a run that has taken this many steps. The executor is woken
  /// when one ends.
  [[nodiscard]] SteadyTime due(std::uint64_t steps) const {
    if (busy_) return SteadyTime::max();
    if (steps == steps_) return asked_for();
    return is_urgent() ? SteadyTime::min() : after(begun_, checkpointer_.interval());
  }

  /// Whether input must wait for the checkpoint that is under way.
  [[nodiscard]] bool holds_input() const {
    return busy_ && (checkpointer_.interval() == Duration{} || is_urgent());
  }
  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] std::exception_ptr error() const { return failed_ ? error_ : nullptr; }

  [[nodiscard]] std::unique_ptr<Snapshot> begin(std::uint64_t steps, bool last) {
    begun_ = clock_.steady_time();
    std::unique_ptr<Snapshot> snapshot = checkpointer_.begin(last);
    snapshot->steps_taken = steps_ = steps;
    snapshot->is_awaited = last || checkpointer_.interval() == Duration{};
    busy_ = true;
    return snapshot;
  }

  /// Takes a snapshot that has been through the graph, on any thread. The run's last snapshot is kept for
  /// `take_last`.
  void submit(std::unique_ptr<Snapshot> snapshot) {
    in_hand_ = std::move(snapshot);
    is_copying_ = !in_hand_->checkpoint.last;
  }

  /// Whether a snapshot waits for its shards, which copy more of it in each round.
  [[nodiscard]] bool is_copying() const { return is_copying_; }

  /// Stores the snapshot in the background once its shards have copied it. Call it at the end of each round,
  /// on the thread that may `submit`.
  void store_if_copied() {
    if (!is_copying_ || in_hand_->shards_copying > 0) return;
    is_copying_ = false;
    executor_.post_blocking([this] {
      try {
        checkpointer_.complete(*std::exchange(in_hand_, {}));
        busy_ = false;
      } catch (...) {
        error_ = std::current_exception();
        failed_ = true;
      }
      executor_.wake();
    });
  }

  [[nodiscard]] std::unique_ptr<Snapshot> take_last() { return std::move(in_hand_); }

 private:
  [[nodiscard]] SteadyTime asked_for() const {
    Timestamp next = Timestamp::max();
    for (const auto& node : graph_.nodes()) next = std::min(next, node->next_cut());
    if (next == Timestamp::max()) return SteadyTime::max();
    const Duration wait = next - clock_.system_time();
    return wait <= Duration{} ? SteadyTime::min() : after(clock_.steady_time(), wait);
  }

  /// Whether too much memory waits for the next checkpoint, as the records of evicted and erased keys do.
  [[nodiscard]] bool is_urgent() const {
    constexpr std::size_t most_unsaved = std::size_t{32} << 20U;
    std::size_t unsaved = 0;
    for (const auto& node : graph_.nodes()) unsaved += node->unsaved_size();
    return unsaved > most_unsaved;
  }

  Checkpointer& checkpointer_;
  const Graph& graph_;
  Executor& executor_;
  const Clock& clock_;
  std::uint64_t steps_;
  SteadyTime begun_ = clock_.steady_time();
  std::unique_ptr<Snapshot> in_hand_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> is_copying_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace tidemark::detail
