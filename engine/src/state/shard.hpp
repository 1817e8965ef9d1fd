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

/// The state and timers of a range of a stage's key groups. A shard is passive: it has no thread, lock or
/// clock, and does no I/O but to a scratch space that it may be given. shard.cpp explains how it takes a
/// round.
class Shard {
 public:
  /// What a shard is given of a round.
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

  /// Goes to `moment`, and leaves the timers that are then due to `close_next`.
  void begin_closing(const Timeline& timeline, Moment moment, ShardOutput& output);

  /// Begins closing at the end of time. The input may lack elements from `complete_before` on.
  void begin_flush(Timestamp clock, Timestamp complete_before, ShardOutput& output);

  [[nodiscard]] const Closing* next_closing() const { return closer_ ? closer_->next() : nullptr; }
  void close_next(ShardOutput& output);

  /// Whether the operator works in batches. If so, closed windows emit only at `finish_closing`, and in no
  /// set order.
  [[nodiscard]] bool works_in_batches() const { return operator_->works_in_batches(); }
  void finish_closing();

  /// The times up to which no more than about `count` windows come due.
  [[nodiscard]] DueTimes storm_at(std::size_t count);
  [[nodiscard]] Timestamp next_clock_timer() const { return earliest_due().clock; }
  [[nodiscard]] std::size_t key_count() const { return context_.keys.size(); }
  [[nodiscard]] std::size_t spilled_count() const { return spill_ ? spill_->size() : 0; }

  // These five set the shard up, before any round.
  void restore_broadcast(std::string_view note) { context_.broadcast = note; }
  void resume(const StageProgress& progress) { context_.progress = progress; }
  void log_changes();
  void spill_beyond(std::size_t memory, const ScratchSpace& space) {
    spill_ = std::make_unique<Spill>(context_, *operator_, space, memory);
  }
  void restore(const KeyRecord& record);

  [[nodiscard]] ChangeLog& change_log() { return context_.log; }

  /// Visits the record of every key. The shard must not spill.
  void save_keys(const std::function<void(const KeyRecord&)>& visit);

  /// The moment and the item at which the shard stood when an exception left it.
  [[nodiscard]] Moment moment() const { return context_.moment; }
  [[nodiscard]] std::uint32_t item() const { return context_.item; }

 private:
  [[nodiscard]] DueTimes earliest_due() const;
  [[nodiscard]] bool has_spilled() const { return spill_ && !spill_->empty(); }

  void run_key_by_key(const Work& work);
  void run_moment_by_moment();
  void fire_together(Moment from, Moment limit);

  void take_input(const Work& work);
  void take_broadcast(const Broadcast& broadcast);
  void take_elements();
  std::size_t prefetch_keys(std::size_t first);
  std::size_t take_bundle(std::size_t first);
  StoredKey* advance_key(Moment moment, const Route& route, StoredKey* guess);
  StoredKey* advance_key(Moment moment, StoredKey& key);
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

  std::vector<StoredKey*> keys_;  ///< The key of each route.
  std::vector<Timer> due_;
  std::vector<Timestamp> due_times_;      ///< There is one time for each stretch of `due_` that shares it.
  std::vector<std::uint32_t> due_steps_;  ///< The step at which each of `due_times_` is passed.
};

}  // namespace tidemark::detail
