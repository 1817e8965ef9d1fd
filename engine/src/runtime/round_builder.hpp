#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "graph/decoded_chunk.hpp"
#include "graph/graph.hpp"
#include "time/split_merge.hpp"

// The round builder turns the merge's choices into a round (see graph/round.hpp). For each step it appends
// the clock and the source's watermark, and it notes which items of which chunks were taken. It touches no
// value: a `BatchAssembler` makes the batch later, on any worker.
//
// Plain records go through `take_many` and a `BulkMerge`. Bundles, strays, bad records and replayed events go
// through `take` and a `SplitMerge::Cursor`. Both give the same steps.
//
// A round is full at the batch size, or at a step that makes a timer storm due (see storm_planner.hpp).

namespace tidemark::detail {

/// Moves the merge on, and writes its steps into a round. This is the only work on each record that no two
/// threads can share. All members but `begin` need an open round.
class RoundBuilder {
 public:
  /// `sources` must be in the merge's order.
  RoundBuilder(SplitMerge& merge, std::vector<const SourceNode*> sources, std::size_t max_steps,
               Notify notify)
      : merge_(merge), sources_(std::move(sources)), max_steps_(max_steps), notify_(std::move(notify)) {}

  /// Opens a round. An open round that is still empty may be left for another.
  void begin(Round& round);
  Round& finish();

  [[nodiscard]] bool is_open() const { return round_ != nullptr; }
  [[nodiscard]] bool is_empty() const {
    return round_->steps() == 0 && round_->chunks.empty() && !has_events_ && !round_->snapshot &&
           !round_->copies_state;
  }
  [[nodiscard]] bool is_full() const {
    return round_->steps() >= max_steps_ || ends_in_storm() || begins_in_storm();
  }
  [[nodiscard]] std::uint64_t records_read() const { return records_read_; }

  /// The steps of the run so far, with those of the open round.
  [[nodiscard]] std::uint64_t steps_taken() const {
    return steps_so_far_ + (is_open() ? round_->steps() : 0);
  }

  /// Goes on from a checkpoint, before the first round.
  void resume(const Manifest& checkpoint);
  void attach(std::unique_ptr<Snapshot> snapshot) { round_->snapshot = std::move(snapshot); }
  void ask_for_copying() { round_->copies_state = true; }

  /// The round is full once a step takes the source's watermark past `highest`.
  void limit_watermark(std::size_t source, Timestamp highest);
  [[nodiscard]] bool ends_in_storm() const;

  /// A step that takes the clock past `highest` should be the first of its round.
  void limit_clock(Timestamp highest) { highest_clock_ = std::max(highest, merge_.clock()); }
  [[nodiscard]] bool has_room_for(std::size_t fetcher, const DecodedChunk& chunk) const {
    const std::optional<Entry> next = chunk.next();
    return round_->steps() == 0 || !next ||
           merge_.rules(merge_.source_of(fetcher)).clock_of(*next) <= highest_clock_;
  }
  [[nodiscard]] bool begins_in_storm() const {
    return round_->steps() > 0 && round_->clocks[1] > highest_clock_;
  }

  /// Leaves the timers of the last step's watermark to later rounds that `repeat_step`.
  TimerStorm defer_timers();

  /// Leaves the timers of the first step's clock to rounds that go before this one, which is then no longer
  /// open.
  TimerStorm hold_round();
  void reopen(Round& held) { round_ = &held; }
  [[nodiscard]] Round& round() const { return *round_; }

  /// Makes the open, empty round one in which a stage fires some of the deferred timers. With no stage, it is
  /// the storm's last round.
  void repeat_step(const Node* closing);

  /// Takes a fetcher's items for as long as it is the one to read, or only one step's. At a bad record that
  /// stops the run it throws `BadInput`, and the round has all that came before.
  void take(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk, bool one_step);

  /// Gives the chunk that the merge is part of the way through, for any fetcher, or null.
  using InHand = std::function<const std::shared_ptr<DecodedChunk>&(std::size_t fetcher)>;

  /// Acts as `take`, but goes on to other fetchers of the source while they have plain records in hand.
  void take_many(std::size_t fetcher, const InHand& in_hand);

  /// Places a split at its first record, which is the chunk's item numbered `item`.
  void place(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk, std::size_t item);

  /// Applies any event but `peeked` and `items`, and adds a step if the event is one.
  void apply(std::size_t fetcher, const SourceEvent& event);

  /// Applies an event that had happened by the last checkpoint, and so is no step.
  void restore_event(std::size_t fetcher, const SourceEvent& event);

  /// Adds the step in which a source's watermark moves to the end of time.
  void end_source(std::size_t source);

  /// Adds a step in which nothing is read, and the stages see how the source now stands.
  void add_step(std::size_t source);

  /// Makes the open, empty round one of a stage's flush.
  void add_flush(const Node& stage, FlushCause cause);

  /// Tells a source's journal that it is read no further, though it has not ended.
  void interrupt(std::size_t source);

  /// Whether the source has replayed an interruption.
  [[nodiscard]] bool was_interrupted(std::size_t source) const { return interrupted_.contains(source); }

 private:
  /// What `take_items` found.
  struct Taken {
    std::size_t elements = 0;
    std::size_t filtered = 0;
    std::optional<std::size_t> leaper;
    Window leap;
  };

  Taken take_items(std::size_t fetcher, DecodedChunk& chunk, std::uint32_t step_limit);
  [[nodiscard]] BulkMerge::Records records_for_bulk(std::size_t fetcher, DecodedChunk* chunk) const;
  void note_storm(Phase phase, std::uint32_t step);
  void add_bulk_steps(std::size_t source);
  void note_items(std::size_t fetcher, const DecodedChunk& chunk, std::size_t first, std::size_t count,
                  std::uint32_t step);
  void journal_items(std::size_t fetcher, const DecodedChunk& chunk, std::size_t first, std::size_t count,
                     std::uint32_t step);
  void report_stray(const DecodedChunk& chunk, std::size_t item);
  /// Counts a bad record. `uncounted` records that the same cursor took come before it, and are not yet in
  /// the round's counts.
  void take_bad(const SourceNode& source, DecodedChunk& chunk, std::size_t item, std::uint32_t step,
                std::size_t uncounted);
  void replay_event(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk);

  [[nodiscard]] bool is_idle(std::size_t source) const;
  void note_idleness(std::size_t source, bool was_idle);
  void journal(std::size_t source, const SourceEvent& event, std::uint32_t step);
  ChunkInRound& keep(const std::shared_ptr<DecodedChunk>& chunk);
  std::vector<Timestamp>& watermarks_up_to_date(std::size_t source);

  SplitMerge& merge_;
  std::vector<const SourceNode*> sources_;
  std::size_t max_steps_;
  Notify notify_;
  Round* round_ = nullptr;
  bool has_events_ = false;
  std::optional<std::size_t> last_source_;
  std::set<std::size_t> interrupted_;
  std::uint64_t steps_so_far_ = 0;
  std::uint64_t records_read_ = 0;
  std::uint64_t records_skipped_ = 0;
  std::uint64_t strays_ = 0;
  Duration largest_leap_{};
  /// The limit of each source's watermark.
  std::vector<Timestamp> highest_ = std::vector(sources_.size(), Timestamp::max());
  Timestamp highest_clock_ = Timestamp::max();

  /// The last step that was spread over rounds.
  struct StormStep {
    TimerStorm storm;
    std::uint64_t number = 0;
    std::array<Timestamp, 2> clocks;  ///< The clock before and after the step.
    /// Each source's watermark before and after the step.
    std::vector<std::array<Timestamp, 2>> watermarks;
  } storm_;

  // These are scratch space, kept for their capacity.
  BulkMerge bulk_;
  std::vector<DecodedChunk*> bulk_chunks_;  ///< The chunk of each input of `bulk_`.
};

}  // namespace tidemark::detail
