#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/item_tracker.hpp"
#include "time/timeline.hpp"

namespace tidemark::detail {

/// The counts of early, on-time and late panes.
using PanesByTiming = std::array<std::uint64_t, 3>;

struct Drop {
  ItemOrigin origin;
  std::string reason;  ///< The reason is empty if the element was late.
  Timestamp time = min_time;
  Timestamp watermark = min_time;
};

/// A sample of what a node drops in a round: the first drop, for the log, and the latest few, for the status.
class DropSamples {
 public:
  static constexpr std::size_t most = 8;

  void add(const Drop& drop) {
    if (count_ == 0) first_ = drop;
    latest_.at(count_ % most) = drop;
    ++count_;
  }
  void clear() { count_ = 0; }

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] const Drop& front() const { return first_; }

  /// Visits the latest drops, in the order in which they happened.
  void for_each_latest(const auto& visit) const {
    for (std::size_t i = count_ - std::min(count_, most); i < count_; ++i) visit(latest_.at(i % most));
  }

 private:
  Drop first_;
  std::array<Drop, most> latest_;
  std::size_t count_ = 0;
};

/// What a node reports about a round, for the coordinator, the drop guard and the status.
struct NodeReport {
  DueTimes storm_at;  ///< The times past which a storm of the node's timers is due.
  DropSamples drops;
  std::vector<std::uint64_t> dropped_at;  ///< The position of each drop among the node's inputs.
  std::optional<std::uint64_t> keys;
};

}  // namespace tidemark::detail
