#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "runtime/decoded_chunk.hpp"
#include "runtime/graph.hpp"
#include "time/split_merge.hpp"

namespace tidemark::detail {

/// Moves the merge on, and writes its steps into a round. This is the only work on each record that no two
/// threads can share. All but `begin` need an open round.
class RoundBuilder {
 public:
  /// `sources` are in the merge's order.
  RoundBuilder(SplitMerge& merge, std::vector<const SourceNode*> sources, std::size_t max_steps,
               Notify notify)
      : merge_(merge), sources_(std::move(sources)), max_steps_(max_steps), notify_(std::move(notify)) {}

  /// An open round that is still empty may be left for another.
  void begin(Round& round);
  Round& finish();

  [[nodiscard]] bool is_open() const { return round_ != nullptr; }
  [[nodiscard]] bool is_empty() const {
    return round_->steps() == 0 && round_->chunks.empty() && !has_events_ && !round_->snapshot &&
           !round_->copies_state;
  }
  [[nodiscard]] bool is_full() const {
    return round_->steps() >= max_steps_ || ends_in_crowd() || begins_in_crowd();
  }
  [[nodiscard]] std::uint64_t records_read() const { return records_read_; }

  /// Those of the open round too.
  [[nodiscard]] std::uint64_t steps_taken() const {
    return steps_so_far_ + (is_open() ? round_->steps() : 0);
  }

  /// Goes on from a checkpoint, before the first round.
  void resume(const Manifest& checkpoint);
  void attach(std::unique_ptr<Snapshot> snapshot) { round_->snapshot = std::move(snapshot); }
  void ask_for_copying() { round_->copies_state = true; }

  /// The round is full once a step takes a source's watermark past this.
  void limit_watermark(std::size_t source, Timestamp highest);
  [[nodiscard]] bool ends_in_crowd() const;

  /// A step that takes the clock past this should be the first of its round.
  void limit_clock(Timestamp highest) { highest_clock_ = std::max(highest, merge_.clock()); }
  [[nodiscard]] bool has_room_for(std::size_t feed, const DecodedChunk& chunk) const {
    const std::optional<Entry> next = chunk.next();
    return round_->steps() == 0 || !next ||
           merge_.rules(merge_.source_of(feed)).clock_of(*next) <= highest_clock_;
  }
  [[nodiscard]] bool begins_in_crowd() const {
    return round_->steps() > 0 && round_->clocks[1] > highest_clock_;
  }

  /// Leaves the timers of the last step's watermark to later rounds that `repeat_step`.
  Crowd defer_timers();

  /// Leaves those of the first step's clock to rounds that go before this one, which is no longer open.
  Crowd hold_round();
  void reopen(Round& held) { round_ = &held; }
  [[nodiscard]] Round& round() const { return *round_; }

  /// Makes an empty round one for a stage to fire some of those timers; or, with no stage, the last of all.
  void repeat_step(const Node* closing);

  /// Takes a feed's items for as long as it is the one to read, or only one step's. At a bad record that
  /// stops the run it throws `BadInput`, and the round has all that came before.
  void take(std::size_t feed, const std::shared_ptr<DecodedChunk>& chunk, bool one_step);

  /// Gives the chunk that the merge is part of the way through, for any feed, or null.
  using InHand = std::function<const std::shared_ptr<DecodedChunk>&(std::size_t feed)>;

  /// As `take`, but goes on to other feeds of the source while they have plain records in hand.
  void take_many(std::size_t feed, const InHand& in_hand);

  /// Stands a split at its first record, which is the chunk's item numbered `item`.
  void place(std::size_t feed, const std::shared_ptr<DecodedChunk>& chunk, std::size_t item);

  /// For all events but `peeked` and `items`.
  void apply(std::size_t feed, const SourceEvent& event);

  /// As `apply`, for what had happened by the last checkpoint, and so is no step.
  void restate(std::size_t feed, const SourceEvent& event);

  /// The step in which a source's watermark moves to the end of time.
  void end_source(std::size_t source);

  /// A step in which nothing is read, and the stages see how the source now stands.
  void add_step(std::size_t source);

  /// Makes an empty round one of a stage's flush.
  void add_flush(const Node& stage, FlushCause cause);

  /// Tells a source's journal that it is read no further, though it has not ended.
  void interrupt(std::size_t source);

  /// Whether the source has replayed such an event.
  [[nodiscard]] bool was_interrupted(std::size_t source) const { return interrupted_.contains(source); }

 private:
  /// What `take_turn` found.
  struct Taken {
    std::size_t elements = 0;
    std::size_t filtered = 0;
    std::optional<std::size_t> leaper;
    Window leap;
  };

  Taken take_turn(std::size_t feed, DecodedChunk& chunk, std::uint32_t step_limit);
  [[nodiscard]] SplitRace::Records records_to_race(std::size_t feed, DecodedChunk* chunk) const;
  void note_crowd(Phase phase, std::uint32_t step);
  void add_race_steps(std::size_t source);
  void note_items(std::size_t feed, const DecodedChunk& chunk, std::size_t first, std::size_t count,
                  std::uint32_t step);
  void journal_items(std::size_t feed, const DecodedChunk& chunk, std::size_t first, std::size_t count,
                     std::uint32_t step);
  void report_stray(const DecodedChunk& chunk, std::size_t item);
  /// `uncounted` records of the same turn come before it, and are not yet in the round's counts.
  void take_bad(const SourceNode& source, DecodedChunk& chunk, std::size_t item, std::uint32_t step,
                std::size_t uncounted);
  void replay_event(std::size_t feed, const std::shared_ptr<DecodedChunk>& chunk);

  [[nodiscard]] bool is_idle(std::size_t source) const;
  void note_idleness(std::size_t source, bool was_idle);
  void journal(std::size_t source, const SourceEvent& event, std::uint32_t step);
  ChunkInRound& keep(const std::shared_ptr<DecodedChunk>& chunk);
  std::vector<Timestamp>& line_up_to_date(std::size_t source);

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
  std::vector<Timestamp> highest_ = std::vector(sources_.size(), Timestamp::max());  ///< By source.
  Timestamp highest_clock_ = Timestamp::max();

  /// The last step that was spread over rounds.
  struct CrowdedStep {
    Crowd crowd;
    std::uint64_t number = 0;
    std::array<Timestamp, 2> clocks;                   ///< Before and after it.
    std::vector<std::array<Timestamp, 2>> watermarks;  ///< The same, by source.
  } crowded_;

  // Scratch, kept for its capacity.
  SplitRace race_;
  std::vector<DecodedChunk*> racing_;  ///< By runner.
};

}  // namespace tidemark::detail
