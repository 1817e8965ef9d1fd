#include <algorithm>
#include <atomic>
#include <limits>

#include "base/serialization.hpp"
#include "graph/lookup_timing.hpp"
#include "monitoring/tracer.hpp"
#include "steps/nodes.hpp"
#include "steps/output_merger.hpp"
#include "steps/shard_set.hpp"

// A keyed stage is a grouping, a stateful step, a table or a lookup. It takes a round in three kinds of task.
//
// 1. `route` encodes and hashes each element's key, and lists the element for the shard that owns the key.
// 2. `run` takes one shard through the round. The shards run side by side, and share nothing.
// 3. `gather` sorts what the shards emitted into one order, which does not depend on their number. It also
//    counts what they refused, works out the output watermark, and adds the stage's record to a snapshot.
//
// In a flush or a timer storm the shards only list their due windows, and `gather` closes them in order, a
// few thousand in each round, so that their panes are never all in memory.

namespace tidemark::detail {
namespace {

/// How many windows one round of a flush closes. It does not follow the batch size, since later stages fire
/// their timers between these rounds.
constexpr std::size_t closings_per_flush = 2048;

/// How many batches of windows may come due in one round before they are a timer storm.
constexpr std::size_t batches_in_a_storm = 8;

/// How many keys a shard copies for a checkpoint in a round, beside one for each of its elements.
constexpr std::size_t keys_copied_per_round = 64;

/// A stage whose state is divided by key among shards.
class KeyedStage final : public Stage {
 public:
  explicit KeyedStage(KeyedStageParts parts)
      : parts_(std::move(parts)), state_(std::make_unique<ShardSet>(std::move(parts_.keys))) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    watermark_ = OutputWatermark{plan.shards};
    state_->make(plan.shards, parts_.make_operator, watermark_is_read);
    works_in_batches_ = state_->shards.front()->works_in_batches();
    shard_tasks_.resize(plan.shards);
    batch_size_ = plan.batch_size;
    exchanges_.resize(plan.slots);
    for (Exchange& exchange : exchanges_) {
      exchange.results.resize(plan.shards);
      for (ShardResult& result : exchange.results) {
        result.output.values = parts_.outputs();
        exchange.outputs.push_back(&result.output);
      }
    }

    const std::size_t routing =
        plan.add({Task::Kind::parallel, after, [this](Round& round) { route(round); }});
    std::vector<std::size_t> running;
    running.reserve(plan.shards);
    for (std::size_t i = 0; i < plan.shards; ++i) {
      running.push_back(plan.add({.kind = Task::Kind::ordered,
                                  .after = {routing},
                                  .run = [this, i](Round& round) { run(round, i); },
                                  .preferred_worker = i}));
    }
    return plan.add({Task::Kind::ordered, running, [this](Round& round) { gather(round); }});
  }

  [[nodiscard]] KeyedState* keyed_state() const override { return state_.get(); }
  [[nodiscard]] bool flushed() const override { return state_->is_flushed; }
  [[nodiscard]] std::size_t unsaved_size() const override { return unsaved_size_; }
  [[nodiscard]] bool gives_results() const override { return !parts_.passes_elements_on; }

  [[nodiscard]] Timestamp next_clock_timer() const override {
    Timestamp next = Timestamp::max();
    for (std::size_t i = 0; lookup == nullptr && i < shard_tasks_.size(); ++i) {
      if (!shard_tasks_[i].flush_begun) next = std::min(next, state_->shards[i]->next_clock_timer());
    }
    return next;
  }

  void resume(const StageProgress& progress) override {
    progress_ = progress;
    forgotten_before = progress.forgotten_before;
    for (const auto& shard : state_->shards) shard->resume(progress);
    for (ShardTask& task : shard_tasks_) task.progress = progress;
  }

  void restore(std::string_view record) override {
    Decoder in{record};
    watermark_.restore(get_time(in));
    if (lookup != nullptr)
      return lookup->restore(from_bytes<TableProgress>(record.substr(sizeof(Timestamp))));
    broadcast_ = record.substr(sizeof(Timestamp));
    for (const auto& shard : state_->shards) shard->restore_broadcast(broadcast_);
  }

  void restore_flushed() override {
    state_->is_flushed = true;
    watermark_.restore(max_time);
    for (ShardTask& task : shard_tasks_) task.flush_begun = true;
  }

 private:
  /// What comes back from one shard in a round.
  struct alignas(64) ShardResult {
    ShardOutput output;
    std::size_t keys = 0;  ///< How many keys the shard has after the round.
    DueTimes storm_at;
  };

  struct Exchange {
    Router router;
    std::vector<Broadcast> broadcasts;
    std::vector<ShardResult> results;
    std::vector<ShardOutput*> outputs;
  };

  /// What a shard's own task keeps. Once closing has begun, only `gather` uses the shard, until closing is
  /// done.
  struct alignas(64) ShardTask {
    bool flush_begun = false;
    std::uint64_t last_storm = 0;
    std::size_t unsaved_size = 0;
    StageProgress progress;  ///< Each task catches up by itself, as shards run ahead of `gather`.
    /// The step at which it caught up, which a storm may spread over many rounds.
    std::optional<std::uint64_t> caught_up_at;
    Timestamp before_catching_up;
    std::vector<Timestamp> raised_watermarks;
    std::vector<Timestamp> lookup_watermarks;
  };

  [[nodiscard]] const Batch& input(const Round& round) const { return round.batches[inputs.front().batch]; }

  /// The timers of a step that emits nothing by them are not worth spreading over rounds.
  [[nodiscard]] bool closes_in(const Round& round) const { return round.closing == this && gives_results(); }

  /// The round's timeline for one shard. A step upstream that is new or reset starts at the beginning of
  /// time, but a watermark never falls, so it is raised to where the stage had come.
  [[nodiscard]] Timeline next_timeline(const Round& round, ShardTask& task) const {
    const std::vector<Timestamp>& watermarks = round.watermarks[inputs.front().watermark];
    const Array<Moment>& moments = input(round).moments;
    StageProgress& progress = task.progress;
    if (progress.is_catching_up()) {
      if (progress.missed <= moments.size())
        task.caught_up_at = round.first_step + moments[progress.missed - 1].step();
      task.before_catching_up = progress.watermark;
      progress.catch_up(moments.size());
    }
    if (watermarks.front() >= progress.watermark) return round.timeline(inputs.front().watermark);
    task.raised_watermarks.clear();
    for (std::size_t step = 0; step < watermarks.size(); ++step) {
      const bool is_before = task.caught_up_at && round.first_step + step <= *task.caught_up_at;
      task.raised_watermarks.push_back(
          std::max(watermarks[step], is_before ? task.before_catching_up : progress.watermark));
    }
    return {task.raised_watermarks, round.clocks};
  }

  void route(const Round& round) {
    exchanges_[round.slot].broadcasts.clear();
    if (parts_.find_broadcasts) parts_.find_broadcasts(input(round), exchanges_[round.slot].broadcasts);
    BatchCursor cursor{input(round)};
    try {
      exchanges_[round.slot].router.route(state_->key_encoder(), cursor, shard_tasks_.size());
    } catch (...) {
      throw_failed_at(round, cursor);
    }
  }

  void run(const Round& round, std::size_t number) {
    ShardResult& result = exchanges_[round.slot].results[number];
    result.output.clear();
    result.keys = 0;
    result.storm_at = {};
    ShardTask& task = shard_tasks_[number];
    std::unique_ptr<Shard>& shard = state_->shards[number];
    if (task.flush_begun && flushed()) shard.reset();
    if (task.flush_begun || (closes_in(round) && task.last_storm == round.storm.number)) return;
    try {
      run(round, *shard, task, number);
    } catch (...) {
      throw_failed_at(round, shard->moment(), shard->item());
    }
    if (const std::size_t now = shard->change_log().size(); now != task.unsaved_size)
      unsaved_size_ += now - std::exchange(task.unsaved_size, now);
  }

  void run(const Round& round, Shard& shard, ShardTask& task, std::size_t number) {
    ShardResult& result = exchanges_[round.slot].results[number];
    if (round.flushing == this) {
      task.flush_begun = true;
      const bool is_whole = round.flush_cause == FlushCause::end_of_input;
      shard.begin_flush(round.clocks.back(),
                        is_whole ? max_time : round.watermarks[inputs.front().watermark].back(),
                        result.output);
      return;
    }
    Timeline timeline = next_timeline(round, task);
    if (lookup != nullptr) timeline = lookup->timeline(round, timeline.watermarks, task.lookup_watermarks);
    if (closes_in(round)) {
      task.last_storm = round.storm.number;
      shard.begin_closing(timeline, round.timers_end(), result.output);
      return;
    }

    const Routes routes = exchanges_[round.slot].router.routes(number);
    shard.run({timeline, round.timers_begin(), round.timers_end(), input(round), routes,
               exchanges_[round.slot].broadcasts},
              result.output);
    result.keys = shard.key_count() + shard.spilled_count();
    result.storm_at = shard.storm_at(batches_in_a_storm * batch_size_ / shard_tasks_.size());
    if (lookup != nullptr) result.storm_at.clock = Timestamp::max();

    Snapshot* const snapshot = round.snapshot.get();
    if (snapshot != nullptr)
      shard.change_log().begin_copying(snapshot->nodes[index].groups, snapshot->shards_copying);
    const bool copies_all = snapshot != nullptr && snapshot->is_awaited;
    shard.change_log().copy(copies_all ? std::numeric_limits<std::size_t>::max()
                                       : keys_copied_per_round + routes.list.size());
  }

  void gather(Round& round) {
    Exchange& exchange = exchanges_[round.slot];
    account(round, exchange.results);
    if (progress_.is_catching_up()) progress_.catch_up(round.counts[index].in);
    const bool closes =
        (round.flushing == this && !flushed()) || (round.closing == this && !has_closed(round.storm));
    const bool has_finished = closes && close_windows(round, exchange.results.front().output);
    if (closes && works_in_batches_) finish_closing(round);
    merger_.collect(exchange.outputs);
    if (!closes || works_in_batches_) merger_.sort();
    if (tracer) {
      const std::size_t shard = shard_of(tracer->key_hash(), shard_tasks_.size());
      tracer->follow(round, exchange.router.routes(shard), exchange.results[shard].output.refused,
                     merger_.list());
    }
    if (watermark_is_read) advance_watermark(round, exchange.results);

    Batch& output = round.batches[outputs.front().batch];
    merger_.move_to(output, progress_);
    if (groups) count_panes(output, round.counts[index]);
    if (!exchange.broadcasts.empty()) broadcast_ = exchange.broadcasts.back().note;
    if (round.snapshot) save(round);
    if (has_finished && round.flushing == this) state_->is_flushed = true;
    if (has_finished && round.closing == this) note_closed(round.storm);
  }

  void count_panes(const Batch& output, StepSummary& counts) {
    counts.retractions = std::ranges::count(output.retractions.stored(), 1);
    counts.panes = output.size() - counts.retractions;
    for (std::size_t i = 0; i < output.size(); ++i) {
      if (output.retractions[i] == 0) ++panes_by_timing.at(static_cast<std::size_t>(output.panes[i].timing));
    }
  }

  void save(const Round& round) const {
    NodeSnapshot& part = round.snapshot->nodes[index];
    part.panes_by_timing = panes_by_timing;
    part.flushed = flushed();
    if (part.flushed) return;
    part.record = to_bytes(watermark_.reached()) +
                  (lookup != nullptr ? to_bytes(lookup->progress_after(round)) : broadcast_);
    part.progress =
        progress_.advanced_to(round.watermarks[inputs.front().watermark].back(), strategy.lateness);
  }

  void account(Round& round, const std::vector<ShardResult>& results) {
    refused_.clear();
    NodeReport& report = round.reports[index];
    std::uint64_t keys = 0;
    report.storm_at = {};
    for (const ShardResult& result : results) {
      refused_.insert(refused_.end(), result.output.refused.begin(), result.output.refused.end());
      keys += result.keys;
      report.storm_at = earliest(report.storm_at, result.storm_at);
    }
    report.keys = keys_ = closes_in(round) ? keys_ : keys;
    std::ranges::sort(refused_, {}, &Refused::element);

    StepSummary& counts = round.counts[index];
    std::size_t next = 0;
    const auto take_up_to = [&](std::size_t end) {
      if (gives_results()) round.tracker.mark_taken(input(round), next, end);
    };
    for (const auto& [element, why, watermark] : refused_) {
      if (why == Refusal::late_in_some_windows) {
        ++counts.late_in_some_windows;
        continue;
      }
      take_up_to(element);
      next = element + 1;
      why == Refusal::late ? drop_late(round, element, watermark) : void(++counts.filtered);
    }
    counts.in = input(round).size();
    take_up_to(counts.in);
    counts.accepted = counts.in - counts.late - counts.filtered;
  }

  void advance_watermark(Round& round, const std::vector<ShardResult>& results) {
    std::vector<Timestamp>& watermarks = round.watermarks[outputs.front().watermark];
    watermarks = round.watermarks[inputs.front().watermark];
    if (flushed() && round.flushing == nullptr) watermark_.release_holds();
    for (std::size_t i = 0; i < results.size(); ++i)
      watermark_.hold(i, results[i].output.hold_changes, watermarks);
    if (round.flushing != nullptr) return watermark_.stand_still(watermarks);
    round.defers_timers ? watermark_.finish_all_but_last(watermarks) : watermark_.finish(watermarks);
  }

  /// Closes the next windows of all shards in order. Returns whether none is left.
  bool close_windows(const Round& round, ShardOutput& output) {
    if (!gives_results()) return true;
    for (std::size_t left = round.flushing == this ? closings_per_flush : batch_size_; left > 0; --left) {
      Shard* next = nullptr;
      for (const auto& shard : state_->shards) {
        const Closing* closing = shard->next_closing();
        if (closing != nullptr && (next == nullptr || *closing < *next->next_closing())) next = shard.get();
      }
      if (next == nullptr) return true;
      try {
        next->close_next(output);
      } catch (...) {
        throw_failed_at(round, next->moment(), next->item());
      }
    }
    return false;
  }

  void finish_closing(const Round& round) {
    for (const auto& shard : state_->shards) {
      try {
        shard->finish_closing();
      } catch (...) {
        throw_failed_at(round, shard->moment(), shard->item());
      }
    }
  }

  KeyedStageParts parts_;
  std::unique_ptr<ShardSet> state_;
  std::vector<Exchange> exchanges_;
  std::vector<ShardTask> shard_tasks_;
  std::size_t batch_size_ = 1;
  bool works_in_batches_ = false;
  std::atomic<std::size_t> unsaved_size_ = 0;

  // Only `gather` uses the remaining members.
  /// The progress is as it was when the run began, but for catching up and the panes given.
  StageProgress progress_;
  OutputWatermark watermark_;
  OutputMerger merger_;
  std::string broadcast_;  ///< The note of the last broadcast, as the shards have it.
  std::uint64_t keys_ = 0;
  std::vector<Refused> refused_;
};

}  // namespace

std::unique_ptr<Stage> make_keyed_stage(KeyedStageParts parts) {
  return std::make_unique<KeyedStage>(std::move(parts));
}

}  // namespace tidemark::detail
