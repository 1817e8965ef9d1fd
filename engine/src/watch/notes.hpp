#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/ledger.hpp"
#include "time/wakes.hpp"

namespace tidemark::detail {

/// Early, on time and late.
using PanesByTiming = std::array<std::uint64_t, 3>;

struct Drop {
  Origin origin;
  std::string reason;  ///< Empty if it was late.
  Timestamp time = min_time;
  Timestamp watermark = min_time;
};

/// Of what a node drops in a round: the first, for the log, and the latest few, for the status.
class NotedDrops {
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

  /// In the order in which they were dropped.
  void for_each_latest(const auto& visit) const {
    for (std::size_t i = count_ - std::min(count_, most); i < count_; ++i) visit(latest_.at(i % most));
  }

 private:
  Drop first_;
  std::array<Drop, most> latest_;
  std::size_t count_ = 0;
};

/// What a node leaves in a round for those who watch.
struct Notes {
  Wakes crowded_at;  ///< The times past which a crowd of its timers is due.
  NotedDrops drops;
  std::vector<std::uint64_t> dropped_at;  ///< Of each drop, its position among the node's inputs.
  std::optional<std::uint64_t> keys;
};

}  // namespace tidemark::detail
