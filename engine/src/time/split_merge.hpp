#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/min_tree.hpp"
#include "time/bulk_merge.hpp"
#include "time/source_watermark.hpp"

// The merge puts the items of all splits into one order: the run's sequence of steps. Whether a record is
// late depends on that order, so it must follow from the items alone, and not from how they are cut into
// chunks or when those are ready.
//
// The rule is to read next from the split whose own watermark is lowest, and to break ties by the splits'
// numbers. That keeps the splits level in event time, so that windows close early and state stays small. A
// source with arrival times is read in the order of arrival instead, and a replay in the order that was
// recorded.
//
// Take a delay of 2, split A with the times 10, 20, 21, and split B with 11, 12, 30. Each split starts with
// the watermark of its first record, so A has 8 and B has 9.
//
//   step  reads  A   B   source
//   0     A 10   8   9   8
//   1     A 20   18  9   9
//   2     B 11   18  9   9
//   3     B 12   18  10  10
//   4     B 30   18  28  18
//   5     A 21   19  28  19
//
// The merge has no thread, clock or I/O. `RoundBuilder` drives it, and `BulkMerge` is its fast path.

namespace tidemark::detail {

/// Decides which fetcher is read next, and keeps the watermarks and the processing clock that follow.
///
/// A fetcher carries one split of a source, or in a replay all of them, in the order that was recorded.
class SplitMerge {
  /// The fetcher with the lowest rank goes next. The second part is the fetcher's number, which breaks ties.
  using Rank = std::pair<Timestamp, std::size_t>;

 public:
  /// Takes consecutive items from one split. It copies what it needs of the merge, so that an item costs a
  /// few comparisons.
  class Cursor {
   public:
    /// Whether this fetcher is still the one to read, with `next` as its next item.
    [[nodiscard]] bool admits(const Entry& next) const { return Rank{rank(next), fetcher_} < next_best_; }

    void take(const Entry& entry) {
      has_taken_ = true;
      if (rules_.ignores(entry)) return;
      own_ = std::max(own_, rules_.watermark_of(entry));
      clock_ = std::max(clock_, rules_.clock_of(entry));
    }

    [[nodiscard]] Timestamp clock() const { return clock_; }
    [[nodiscard]] Timestamp split_watermark() const { return own_; }
    [[nodiscard]] Timestamp source_watermark() const { return std::max(reached_, std::min(own_, siblings_)); }

   private:
    friend SplitMerge;

    /// A fetcher whose next arrival is not known ranks first, so that the merge finds it out.
    [[nodiscard]] Timestamp rank(const std::optional<Entry>& next) const {
      if (rules_.replays) return recorded_rank_;
      if (!rules_.ordered_by_arrival || rules_.is_batch()) return own_;
      return next && next->arrival != max_time && !next->stray ? next->arrival : min_time;
    }

    std::size_t fetcher_ = 0;
    TimeRules rules_;
    Rank next_best_;
    Timestamp recorded_rank_;
    Timestamp own_;
    Timestamp siblings_;
    Timestamp reached_;
    Timestamp clock_;
    bool has_taken_ = false;
  };

  /// Sources and fetchers are numbered in the order they are added. Unless its source replays, a fetcher
  /// carries the split that is opened next.
  void add_source(const TimeRules& rules);
  std::size_t add_fetcher(std::size_t source);

  /// Applies an event, and returns whether it is a step. Throws `Error` for a replayed event that cannot have
  /// happened.
  bool apply(std::size_t fetcher, const SourceEvent& event);

  /// Gives a split that has not started the watermark and rank of its first record.
  void place_at(std::size_t fetcher, const Entry& first);

  /// These four put back what a checkpoint stored.
  void resume_clock(Timestamp clock) { clock_ = std::max(clock_, clock); }
  void resume_source(std::size_t source, Timestamp reached) { sources_[source].watermark.resume(reached); }
  void resume_split(std::size_t fetcher, Timestamp watermark) {
    sources_[source_of(fetcher)].watermark.set(split_of(fetcher), watermark);
  }
  void resume_rank(std::size_t fetcher, Timestamp rank) {
    fetchers_[fetcher].rank = rank;
    bring_back(fetcher);
  }
  [[nodiscard]] Timestamp rank_of(std::size_t fetcher) const { return fetchers_[fetcher].rank; }

  /// The fetcher to read next, or nothing when all are set aside.
  [[nodiscard]] std::optional<std::size_t> choose() const;

  /// Takes a fetcher that has ended, or has nothing for now, out of `choose`. Its split still holds the
  /// watermark.
  void set_aside(std::size_t fetcher) { ranks_.remove(fetcher); }
  void bring_back(std::size_t fetcher) { ranks_.set(fetcher, {fetchers_[fetcher].rank, fetcher}); }

  [[nodiscard]] Cursor open_cursor(std::size_t fetcher) const;

  /// Writes a cursor's progress back. `next` is the fetcher's next item, if that is at hand.
  void close_cursor(const Cursor& cursor, const std::optional<Entry>& next);

  /// Whether a fetcher's rank is its split's watermark, which a `BulkMerge` takes for granted.
  [[nodiscard]] bool can_merge_in_bulk(std::size_t fetcher) const;

  /// These run a bulk merge of one source's fetchers. A fetcher that has entered it is left out of `choose`
  /// until `end_bulk`.
  void begin_bulk(BulkMerge& bulk, std::size_t source, Timestamp highest) const;
  void enter(BulkMerge& bulk, std::size_t fetcher, const BulkMerge::Records& records);
  void end_bulk(const BulkMerge& bulk);

  /// Moves a source's watermark to the end of time. Until this call it stays where its last split left it.
  void end_source(std::size_t source) { sources_[source].watermark.end(); }

  [[nodiscard]] std::size_t source_of(std::size_t fetcher) const { return fetchers_[fetcher].source; }
  [[nodiscard]] std::uint32_t split_of(std::size_t fetcher) const { return fetchers_[fetcher].split; }
  [[nodiscard]] const TimeRules& rules(std::size_t source) const { return sources_[source].rules; }
  [[nodiscard]] const SourceWatermark& watermark(std::size_t source) const {
    return sources_[source].watermark;
  }
  [[nodiscard]] Timestamp clock() const { return clock_; }

 private:
  struct SourceTime {
    TimeRules rules;
    SourceWatermark watermark;
  };

  struct FetcherPlace {
    std::size_t source;
    std::uint32_t split;
    Timestamp rank = min_time;
  };

  void store(const Cursor& cursor, const std::optional<Entry>& next);

  std::vector<SourceTime> sources_;
  std::vector<FetcherPlace> fetchers_;
  MinTree<Rank> ranks_{{Timestamp::max(), 0}};
  Timestamp clock_ = min_time;
};

}  // namespace tidemark::detail
