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

#include "runtime/executor.hpp"
#include "runtime/plan.hpp"

namespace tidemark::detail {

/// Takes rounds through a plan's tasks, each task as soon as those before it are done. The rounds are the
/// credits: when all are under way none can be filled, so a slow sink slows the sources.
class Scheduler {
 public:
  /// `retire` sees each round last, in order, failed or not.
  Scheduler(Plan plan, std::vector<std::unique_ptr<Round>> rounds, std::function<void(Round&)> retire,
            Executor& executor);
  ~Scheduler();

  [[nodiscard]] bool has_free_round() const { return launched_ - retired_ + held_ < flights_.size(); }

  /// A round to fill, of which there must be one. If it can be, it is one whose buffers that worker last
  /// wrote.
  [[nodiscard]] Round& free_round(std::optional<std::size_t> worker);
  void launch(Round& round);

  /// Keeps a round that has been filled from being given out again until it is launched.
  void hold(const Round& round);

  [[nodiscard]] bool idle() const { return retired_ == launched_; }
  [[nodiscard]] bool failed() const { return first_failed_round_ != no_round; }

  /// Whether neither this round nor an earlier one has failed so far.
  [[nodiscard]] bool is_sound(const Round& round) const { return round.number < first_failed_round_; }

  /// The earliest failure, once idle.
  [[nodiscard]] std::exception_ptr error() const { return error_; }

 private:
  static constexpr std::uint64_t no_round = std::numeric_limits<std::uint64_t>::max();

  struct Job {
    std::size_t task;
    Round* round;
  };

  struct Lane;
  struct Flight;
  using Jobs = std::vector<Job>;

  void work_through(Jobs jobs);
  void send_home(Jobs& jobs);
  void share(Jobs& jobs);
  void post(const Job& job);
  void drain(std::size_t task, Jobs& ready, bool may_block);
  void execute(const Job& job, Jobs& ready);
  bool attempt(const Job& job);
  void note_failure(const Job& job, Moment moment, std::exception_ptr error);

  Plan plan_;
  Executor& executor_;
  std::vector<std::vector<std::size_t>> successors_;
  std::vector<std::unique_ptr<Lane>> lanes_;  ///< Null for a parallel task.
  std::vector<std::unique_ptr<Flight>> flights_;
  std::uint64_t launched_ = 0;
  std::size_t held_ = 0;
  std::atomic<std::uint64_t> retired_ = 0;

  std::atomic<std::uint64_t> first_failed_round_ = no_round;
  std::mutex failure_mutex_;
  std::tuple<std::uint64_t, Moment, std::size_t> failure_order_{no_round, {}, 0};
  std::exception_ptr error_;
};

}  // namespace tidemark::detail
