#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "graph/graph.hpp"
#include "tidemark/detail/clock.hpp"

namespace tidemark::detail {

/// Checks what the steps of a live run drop. It warns of late elements, and ends the run as
/// `RunOptions::max_dropped` says. Each drop is judged by the counts up to it, so batches make no difference.
class DropGuard {
 public:
  /// The graph and the clock must outlive the guard.
  DropGuard(const Graph& graph, std::optional<double> limit, Notify notify, const Clock& clock);

  /// Adds the counts of earlier runs.
  void add_earlier(const RunSummary& summary);

  /// Judges a round's drops. Call it for each round in order, once all its tasks have run. Throws
  /// `TooManyDrops`.
  void review(const Round& round);

 private:
  /// Gathers events between two warnings.
  struct Warning {
    std::uint64_t untold = 0;
    SteadyTime next = SteadyTime::min();

    /// Adds events, and returns how many to warn of now, which may be none.
    std::uint64_t add(std::uint64_t count, SteadyTime now);
  };

  struct Account {
    StepSummary counts;
    /// The numbers of the recent bad elements, among all the step's elements.
    std::deque<std::uint64_t> recent_bad;
    Warning of_late;
    Warning of_partly_late;
  };

  void warn(Account& account, const StepSummary& latest, const NodeReport& report) const;
  void judge_share(const StepSummary& counts) const;
  void judge_recent(Account& account) const;

  std::optional<double> limit_;
  Notify notify_;
  const Clock& clock_;
  std::vector<Account> accounts_;  ///< There is one account for each node.
};

}  // namespace tidemark::detail
