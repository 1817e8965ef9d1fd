#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "tidemark/detail/entries.hpp"
#include "time/min_tree.hpp"

namespace tidemark::detail {

/// How one source's items move time.
struct TimeRules {
  std::optional<Duration> delay;
  bool own_watermarks = false;
  bool own_clock = false;
  bool ordered_by_arrival = false;

  [[nodiscard]] bool is_batch() const { return !delay && !own_watermarks; }
};

/// Decides which split of which source is read next, and keeps the watermarks and the clock that follow. The
/// order depends on the splits' items alone: not on how they are cut into chunks, nor on when those are
/// ready.
class SplitMerge {
  /// The lowest goes next. The second part is the split's number, which breaks ties.
  using Rank = std::pair<Timestamp, std::size_t>;

 public:
  /// A run of items from one split. It copies what it needs, so that an item costs a few comparisons.
  class Turn {
   public:
    /// Whether this split is still the one to read.
    [[nodiscard]] bool admits(const Entry& next) const { return rank(&next) < rival_; }

    void take(const Entry& entry) {
      if (entry.kind == Entry::Kind::watermark) {
        own_ = std::max(own_, entry.time);
      } else if (entry.kind != Entry::Kind::bad) {
        if (rules_.delay) own_ = std::max(own_, std::min(entry.time, entry.arrival) - *rules_.delay);
        if (entry.arrival != max_time) {
          clock_ = std::max(clock_, entry.arrival);
        } else if (!rules_.own_clock) {
          clock_ = std::max(clock_, entry.time);
        }
      }
    }

    [[nodiscard]] Timestamp clock() const { return clock_; }
    [[nodiscard]] Timestamp split_watermark() const { return own_; }
    [[nodiscard]] Timestamp source_watermark() const { return std::max(reached_, std::min(own_, siblings_)); }

   private:
    friend SplitMerge;

    /// Where the next arrival is not known the split ranks first, so that it is found out.
    [[nodiscard]] Rank rank(const Entry* next) const {
      if (!rules_.ordered_by_arrival || rules_.is_batch()) return {own_, split_};
      return {next != nullptr && next->arrival != max_time ? next->arrival : min_time, split_};
    }

    std::size_t split_ = 0;
    TimeRules rules_;
    Rank rival_;
    Timestamp own_;
    Timestamp siblings_;
    Timestamp reached_;
    Timestamp clock_;
  };

  /// Sources and splits are numbered in the order they are added.
  void add_source(const TimeRules& rules);
  void add_split(std::size_t source);

  /// Stands a split that has not started at its first record.
  void place_at(std::size_t split, const Entry& first);

  /// None when all splits have ended.
  [[nodiscard]] std::optional<std::size_t> choose() const;

  [[nodiscard]] Turn begin_turn(std::size_t split) const;

  /// `next` is the split's next item, if that is at hand.
  void end_turn(const Turn& turn, const Entry* next);
  void end_split(std::size_t split);

  /// The watermark stays where it is when a source's last split ends, until this call.
  void end_source(std::size_t source) { sources_[source].watermark = max_time; }

  [[nodiscard]] std::size_t source_of(std::size_t split) const { return splits_[split].source; }
  [[nodiscard]] bool has_open_splits(std::size_t source) const { return sources_[source].open_splits > 0; }
  [[nodiscard]] Timestamp watermark(std::size_t source) const { return sources_[source].watermark; }
  [[nodiscard]] Timestamp clock() const { return clock_; }

 private:
  struct SourceTime {
    TimeRules rules;
    MinTree<Timestamp> split_watermarks{max_time};
    Timestamp watermark = min_time;
    std::size_t all_splits = 0;
    std::size_t open_splits = 0;
  };

  struct SplitTime {
    std::size_t source;
    std::size_t index_in_source;
    Timestamp watermark = min_time;
  };

  void store(const Turn& turn, const Entry* next);

  std::vector<SourceTime> sources_;
  std::vector<SplitTime> splits_;
  MinTree<Rank> ranks_{{Timestamp::max(), 0}};
  Timestamp clock_ = min_time;
};

}  // namespace tidemark::detail
