#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "tidemark/detail/assert.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// The times at which something is still to be emitted. An output watermark may not pass the earliest.
class WatermarkHolds {
 public:
  void add(Timestamp time) { ++counts_[time]; }

  void release(Timestamp time) {
    const auto held = counts_.find(time);
    TIDEMARK_ASSERT(held != counts_.end());
    if (--held->second == 0) counts_.erase(held);
  }

  [[nodiscard]] Timestamp earliest() const { return counts_.empty() ? max_time : counts_.begin()->first; }

 private:
  std::map<Timestamp, std::size_t> counts_;
};

/// From the end of `step` on, a shard's earliest hold is at `time`.
struct HoldChange {
  std::uint32_t step = 0;
  Timestamp time;
};

/// A stage's output watermark: the least of its input watermark and its shards' holds, never falling.
class OutputWatermark {
 public:
  explicit OutputWatermark(std::size_t shards = 1) : holds_(shards, max_time) {}

  /// Lowers `watermarks`, which start as a copy of the round's input watermarks, to one shard's holds. Call
  /// `hold` for each shard, and then `finish`.
  void hold(std::size_t shard, std::span<const HoldChange> changes, std::span<Timestamp> watermarks);
  void finish(std::span<Timestamp> watermarks);

  /// Finishes a round whose last step is to be taken again, and so does not count that step as reached.
  void finish_all_but_last(std::span<Timestamp> watermarks);

  /// Keeps the watermark where it is, in place of `finish`. That is for a flush, which is cut into rounds by
  /// batch size and is not yet a whole step.
  void stand_still(std::span<Timestamp> watermarks) const { std::ranges::fill(watermarks, reached_); }

  [[nodiscard]] Timestamp reached() const { return reached_; }
  void restore(Timestamp reached) { reached_ = reached; }

  /// Forgets all holds, once the stage has been flushed.
  void release_holds() { holds_.assign(holds_.size(), max_time); }

 private:
  std::vector<Timestamp> holds_;
  Timestamp reached_ = min_time;
};

}  // namespace tidemark::detail
