#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/ledger.hpp"
#include "time/wakes.hpp"

namespace tidemark::detail {

struct Drop {
  Origin origin;
  std::string reason;  ///< Empty if it was late.
  Timestamp time = min_time;
  Timestamp watermark = min_time;
};

/// What a node leaves in a round for those who watch.
struct Notes {
  static constexpr std::size_t most_drops = 8;

  Wakes crowded_at;                       ///< The times past which a crowd of its timers is due.
  std::vector<Drop> drops;                ///< The first few.
  std::vector<std::uint64_t> dropped_at;  ///< Of each drop, its position among the node's inputs.
  std::optional<std::uint64_t> keys;

  [[nodiscard]] bool has_room() const { return drops.size() < most_drops; }
};

}  // namespace tidemark::detail
