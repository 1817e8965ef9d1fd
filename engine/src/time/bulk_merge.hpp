#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/min_tree.hpp"
#include "time/time_rules.hpp"

namespace tidemark::detail {

/// The fast path of the merge: a k-way merge of plain records from the splits of one source. The next record
/// always comes from the split whose watermark is lowest. A topic's partitions change places at nearly every
/// record, so this takes the same steps as `SplitMerge::Cursor` would, without opening a cursor for each.
class BulkMerge {
 public:
  /// The times of good records, of which none is bundled or a stray.
  struct Records {
    std::span<const Timestamp> times;
    const Timestamp* arrivals = nullptr;  ///< This is null if no arrival is known.
  };

  struct MergeInput {
    std::size_t fetcher;
    Records records;
    Timestamp watermark;
    std::size_t taken = 0;
  };

  /// A step in which a split's watermark moved far.
  struct Leap {
    std::size_t input;
    std::size_t record;
    Timestamp from;
    Timestamp to;
  };

  /// Starts a merge, which ends at the latest with the step that takes the source's watermark past `highest`.
  void begin(const TimeRules& rules, Timestamp reached, Timestamp clock, Timestamp highest);

  /// Adds a split. `next_best` is the lowest rank and number among the fetchers that stay outside, and
  /// `others` is the lowest watermark of their splits in this source.
  void enter(const MergeInput& input, std::pair<Timestamp, std::size_t> next_best, Timestamp others);

  /// Takes steps until there are `most` in all, or until the next record is not one of this merge's. Returns
  /// whether the next is that of the next-best fetcher, which may then enter. The caller will copy the
  /// watermarks to `destination`, which is brought into the cache meanwhile.
  bool run(std::size_t most, Duration largest_leap, const Timestamp* destination);

  [[nodiscard]] std::span<const MergeInput> inputs() const { return inputs_; }

  /// For each step, the index of the input that it read from.
  [[nodiscard]] std::span<const std::uint32_t> steps() const { return std::span{steps_}.first(taken_); }
  [[nodiscard]] const std::optional<Leap>& leap() const { return leap_; }

  /// The clock and the source's watermark after each step.
  [[nodiscard]] std::span<const Timestamp> clocks() const { return std::span{clocks_}.first(taken_); }
  [[nodiscard]] std::span<const Timestamp> watermarks() const { return std::span{watermarks_}.first(taken_); }

 private:
  /// A rank packs a watermark, a fetcher and an input into one number, so that choosing takes no branch.
  __extension__ using Rank = __int128;

  static Rank rank(Timestamp watermark, std::size_t fetcher, std::size_t input) {
    return Rank{watermark.time_since_epoch().count()} << 64U | (fetcher << 32U | input);
  }

  bool run_alone(std::size_t most, Duration largest_leap, const Timestamp* destination);
  bool run_together(std::size_t most, Duration largest_leap);

  TimeRules rules_;
  std::vector<MergeInput> inputs_;
  MinTree<Rank> ranks_{rank(Timestamp::max(), 0, 0)};
  Rank next_best_ = 0;
  Timestamp others_;
  Timestamp reached_;
  Timestamp highest_;
  Timestamp clock_;
  std::optional<Leap> leap_;

  std::size_t taken_ = 0;
  std::vector<std::uint32_t> steps_;
  std::vector<Timestamp> clocks_;
  std::vector<Timestamp> watermarks_;
};

}  // namespace tidemark::detail
