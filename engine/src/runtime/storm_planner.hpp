#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace tidemark::detail {

/// Foresees timer storms: steps at which very many timers come due, as when half a million keys share an
/// hour's end. All their panes in one round would need more memory than their windows do, so each stage in
/// turn fires its timers over as many rounds as it takes. For the watermark, a round ends with that step and
/// leaves its timers to the rounds that follow. The clock moves first in a step, so there the round begins
/// with the step, and waits for those rounds.
///
/// That gives the same output, unless a step meets the panes of one stage on two inputs, or the like. In a
/// graph that has no fitting order of turns, storms are not spread.
class StormPlanner {
 public:
  StormPlanner(const Graph& graph, std::span<const SourceNode* const> sources);

  /// The stages, in the order of their turns.
  [[nodiscard]] std::span<const Stage* const> stages() const { return stages_; }

  /// Takes note of what the stages said at the end of a round.
  void review(const Round& round);

  /// The source's watermark past which a storm may be due. It is safe on any thread.
  [[nodiscard]] Timestamp limit(std::size_t source) const {
    return sources_[source].limit.load(std::memory_order_relaxed);
  }

  /// The processing time past which a storm may be due. It is safe on any thread.
  [[nodiscard]] Timestamp clock_limit() const { return clock_limit_.load(std::memory_order_relaxed); }

 private:
  struct Upstream {
    std::size_t watermark = 0;
    std::vector<const Stage*> stages;
    std::atomic<Timestamp> limit = Timestamp::max();
  };

  std::vector<const Stage*> stages_;
  std::deque<Upstream> sources_;
  std::atomic<Timestamp> clock_limit_ = Timestamp::max();
};

}  // namespace tidemark::detail
