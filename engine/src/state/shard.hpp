#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "state/closer.hpp"
#include "state/keyed_operator.hpp"
#include "state/spill.hpp"

namespace tidemark::detail {

/// The state and timers of some of a stage's keys. It is passive: it has no thread, lock or clock, and does
/// no I/O but to a scratch space that it may be given.
///
/// Its results are those of a watermark after every record, yet it looks at no timer between records. Keys
/// are independent, so each goes through a round by itself: its timers fire when an element needs them to
/// have, or else at the round's end. Each fires at the moment when it came due, which a search of the round's
/// watermarks finds, and the stage then sorts the output by moment.
class Shard {
 public:
  /// A stage's part of a round.
  struct Work {
    Timeline timeline;
    Moment timers_begin;
    Moment timers_end;
    const Batch& input;
    Routes routes;
    std::span<const Broadcast> broadcasts;
  };

  Shard(const MakeOperator& make_operator, bool holds_output);

  void run(const Work& work, ShardOutput& output);

  /// Goes to that moment, and leaves the timers that are then due to `close_next`.
  void begin_closing(const Timeline& timeline, Moment moment, ShardOutput& output);

  /// The same, to the end of time. The input may lack elements from `complete_before` on.
  void begin_flush(Timestamp clock, Timestamp complete_before, ShardOutput& output);

  [[nodiscard]] const Closing* next_closing() const { return closer_ ? closer_->next() : nullptr; }
  void close_next(ShardOutput& output);

  /// If so, the windows that were closed emit only at `finish_closing`, and in no set order.
  [[nodiscard]] bool works_in_batches() const { return operator_->works_in_batches(); }
  void finish_closing();

  /// Times up to which no more than about `count` windows come due.
  [[nodiscard]] Wakes crowded_at(std::size_t count);
  [[nodiscard]] Timestamp next_clock_timer() const { return first_wakes().clock; }
  [[nodiscard]] std::size_t key_count() const { return context_.keys.size(); }
  [[nodiscard]] std::size_t spilled_count() const { return spill_ ? spill_->size() : 0; }

  // These five come before any round.
  void restore_broadcast(std::string_view note) { context_.broadcast = note; }
  void resume(const StageProgress& progress) { context_.progress = progress; }
  void log_changes();
  void spill_beyond(std::size_t memory, const ScratchSpace& space) {
    spill_ = std::make_unique<Spill>(context_, *operator_, space, memory);
  }
  void restore(const KeyRecord& record);

  [[nodiscard]] ChangeLog& change_log() { return context_.log; }

  /// Only if it does not spill.
  void save_keys(const std::function<void(const KeyRecord&)>& visit);

  /// Where it stood when an exception left it.
  [[nodiscard]] Moment moment() const { return context_.moment; }
  [[nodiscard]] std::uint32_t item() const { return context_.item; }

 private:
  [[nodiscard]] Wakes first_wakes() const;
  [[nodiscard]] bool has_spilled() const { return spill_ && !spill_->empty(); }

  void run_key_by_key(const Work& work);
  void run_moment_by_moment();
  void fire_together(Moment from, Moment limit);

  void take_input(const Work& work);
  void take_broadcast(const Broadcast& broadcast);
  void take_elements();
  std::size_t look_ahead(std::size_t first);
  std::size_t take_bundle(std::size_t first);
  StoredKey* bring_up_to(Moment moment, const Route& route, StoredKey* guess);
  StoredKey* bring_up_to(Moment moment, StoredKey& key);
  void enter_input(Moment moment, std::uint32_t bundle);

  void fire_overdue(Moment limit);
  void fire_all_before(Moment limit);
  void fire_due_keys(Moment limit);
  void fire_timers_of(StoredKey& key, Moment from, Moment limit);
  void enter_timers(Moment moment, Timestamp watermark, Timestamp clock);
  [[noreturn]] void throw_earliest_failure();

  ShardContext context_;
  std::unique_ptr<KeyedOperator> operator_;
  std::unique_ptr<Spill> spill_;
  std::optional<Closer> closer_;
  Moment timers_begin_;
  Moment timers_end_;

  /// Keys whose elements have set timers for times already past. Those fire at the elements' own moment.
  std::vector<StoredKey*> overdue_;
  Moment overdue_at_;

  std::vector<StoredKey*> keys_;  ///< For each route.
  std::vector<Timer> due_;
  std::vector<Timestamp> due_times_;      ///< One for each run of `due_` that shares a time.
  std::vector<std::uint32_t> due_steps_;  ///< For each of those.
};

}  // namespace tidemark::detail
