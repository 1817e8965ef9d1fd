#include "runtime/coordinator.hpp"

#include <set>
#include <utility>
#include <vector>

#include "runtime/checkpoint_schedule.hpp"
#include "runtime/crowds.hpp"
#include "runtime/inputs.hpp"
#include "runtime/quiet_feeds.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/table_gate.hpp"
#include "runtime/workers.hpp"
#include "watch/survey.hpp"

namespace tidemark::detail {
namespace {

using Request = Control::Request;

std::vector<std::unique_ptr<Round>> make_rounds(const Graph& graph, std::size_t count) {
  std::vector<std::unique_ptr<Round>> rounds;
  while (rounds.size() < count) rounds.push_back(graph.make_round(rounds.size()));
  return rounds;
}

/// The sequence of a run: it asks the merge which feed is next, fills rounds from it, and launches them. It
/// never blocks, and sleeps when it has no input or no round to fill.
class Coordinator {
 public:
  Coordinator(Graph& graph, const Plan& plan, Control& control, const RunSettings& settings)
      : graph_(graph),
        control_(control),
        settings_(settings),
        pacer_(settings.pacer),
        workers_(settings.threads,
                 std::max<std::size_t>(graph.sinks().size() + (settings.checkpointer ? 1 : 0), 1)),
        inputs_(graph, settings.threads, settings.batch_size, workers_, merge_),
        scheduler_(
            plan, make_rounds(graph, plan.slots), [this](Round& round) { retire(round); }, workers_),
        builder_(merge_, inputs_.sources(), settings.batch_size, settings.notify),
        crowds_(graph, inputs_.sources()),
        quiet_(inputs_, merge_, builder_),
        gate_(graph, inputs_, merge_, quiet_),
        survey_(inputs_, merge_, quiet_, settings.monitor) {
    control_.attach(&workers_);
  }

  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { control_.attach(nullptr); }

  std::unique_ptr<Snapshot> run() {
    if (settings_.checkpointer != nullptr) resume(*settings_.checkpointer);
    inputs_.open(settings_.notify);
    if (settings_.checkpointer != nullptr && settings_.checkpointer->has_nothing_to_do()) return nullptr;
    settings_.sources_opened();
    if (settings_.is_rehearsal) {
      inputs_.rehearse(settings_.notify);
      return nullptr;
    }
    workers_.run(run_to_rest());
    if (checkpoints_ && checkpoints_->error()) std::rethrow_exception(checkpoints_->error());
    return checkpoints_ ? checkpoints_->take_last() : nullptr;
  }

 private:
  void resume(Checkpointer& checkpointer) {
    checkpoints_ = std::make_unique<CheckpointSchedule>(checkpointer, graph_, workers_);
    builder_.resume(checkpointer.last());
    for (std::size_t source = 0; source < inputs_.sources().size(); ++source) {
      inputs_.resume(source, checkpointer.saved(*inputs_.sources()[source]));
      if (inputs_.has_finished(source)) ended_.insert(inputs_.sources()[source]->index);
    }
  }

  /// Whatever fails, the rounds under way are seen out, and one of them may have failed earlier in the input.
  asio::awaitable<void> run_to_rest() {
    std::exception_ptr error;
    try {
      co_await start();
      settings_.monitor.enter(LiveStatus::Phase::running);
      co_await read();
      settings_.monitor.enter(LiveStatus::Phase::finishing);
      survey_.take(WallTime::clock::now());
      if (!all_read()) co_await interrupt();
      co_await await_checkpoint();
      if (can_checkpoint()) co_await checkpoint(true);
    } catch (...) {
      error = std::current_exception();
    }
    inputs_.stop_reading();
    launch();
    while (!scheduler_.idle()) co_await workers_.woken();
    if (scheduler_.failed()) std::rethrow_exception(scheduler_.error());
    if (error) std::rethrow_exception(error);
  }

  asio::awaitable<void> start() {
    co_await begin_round();
    inputs_.add_new_feeds(builder_, control_);
    inputs_.finish_resuming(builder_, settings_.notify);
    survey_.take(WallTime::clock::now());
    for (std::size_t feed = 0; inputs_.feed_count() > 1 && feed < inputs_.feed_count(); ++feed) {
      if (!inputs_.is_placed(feed)) co_await peek(feed);
    }
    if (checkpoints_ && settings_.checkpointer->has_news()) co_await checkpoint(false);
    for (std::size_t source = 0; source < inputs_.sources().size() && !halted(); ++source) {
      if (!inputs_.has_feeds(source) && !inputs_.is_live(source) && !inputs_.has_finished(source))
        co_await end_source(source);
    }
  }

  /// A split that has yet to start stands at its first record, unless its watermark comes from elsewhere.
  asio::awaitable<void> peek(std::size_t feed) {
    const TimeRules& rules = merge_.rules(merge_.source_of(feed));
    if (!rules.delay || rules.replays) co_return;
    const auto look = [&] { return unless_halted([&] { return inputs_.feed(feed).peek(); }); };
    std::optional<std::shared_ptr<DecodedChunk>> found = look();
    for (; !found && !halted(); found = look()) co_await workers_.woken();
    if (!found || !*found) co_return;
    co_await begin_round();
    builder_.place(feed, *found, (*found)->first_record().value_or(0));
    launch();
  }

  asio::awaitable<void> read() {
    while (true) {
      // In this order, so that no input is read after a stop that a checkpoint asked for as it ended.
      const bool is_held = checkpoints_ && checkpoints_->holds_input();
      if (halted() || all_read()) co_return;
      if (is_held) {
        const Stopwatch::Lap lap{settings_.monitor.held_back()};
        go_on_copying();
        co_await workers_.woken();
        continue;
      }
      co_await begin_round();
      for (std::size_t source = 0; source < inputs_.sources().size(); ++source)
        builder_.limit_watermark(source, crowds_.limit(source));
      builder_.limit_clock(crowds_.clock_limit());
      inputs_.add_new_feeds(builder_, control_);
      const WallTime review_at = quiet_.review(WallTime::clock::now());
      gate_.review();
      const Pause pause = fill_round();
      if (builder_.begins_in_crowd() || builder_.ends_in_crowd()) co_await close_crowds();
      if (pause.ended_source) co_await end_source(*pause.ended_source);
      if (checkpoint_due() <= WallTime::clock::now() && !all_read()) co_await checkpoint(false);
      launch();
      if (pause.sleep_until) go_on_copying();
      control_.publish(inputs_.status());
      const WallTime next_duty =
          std::min({review_at, checkpoint_due(), survey_.take_if_due(WallTime::clock::now())});
      if (pause.sleep_until) co_await workers_.woken(std::min(*pause.sleep_until, next_duty));
    }
  }

  [[nodiscard]] WallTime checkpoint_due() const {
    return can_checkpoint() && !halted() ? checkpoints_->due(builder_.steps_taken()) : WallTime::max();
  }

  [[nodiscard]] bool can_checkpoint() const { return checkpoints_ && !half_flushed_ && broken_off_.empty(); }

  /// Shards copy a checkpoint's keys a few in each round, so it needs rounds even while there is no input.
  void go_on_copying() {
    if (!checkpoints_ || !checkpoints_->is_copying() || !scheduler_.idle()) return;
    if (!builder_.is_open()) builder_.begin(scheduler_.free_round(workers_.worker()));
    builder_.ask_for_copying();
    launch();
  }

  asio::awaitable<void> await_checkpoint() {
    while (checkpoints_ && checkpoints_->busy() && !failed()) {
      go_on_copying();
      co_await workers_.woken();
    }
  }

  /// Ends the open round, or an empty one, with a checkpoint.
  asio::awaitable<void> checkpoint(bool last) {
    co_await await_checkpoint();
    if (failed()) co_return;
    co_await begin_round();
    std::unique_ptr<Snapshot> snapshot = checkpoints_->begin(builder_.steps_taken(), last);
    snapshot->clock = merge_.clock();
    snapshot->checkpoint.finished = all_ended();
    snapshot->checkpoint.unfinished = last && !all_read() && !is_live_;
    for (std::size_t source = 0; source < inputs_.sources().size(); ++source) {
      const std::size_t node = inputs_.sources()[source]->index;
      SavedSource saved = inputs_.save(source);
      saved.finished = ended_.contains(node);
      snapshot->nodes[node].record = to_bytes(saved);
    }
    builder_.attach(std::move(snapshot));
    launch();
  }

  /// The last task of each round.
  void retire(Round& round) {
    const bool sound = scheduler_.is_sound(round);
    if (sound) crowds_.review(round);
    control_.retire(round, sound);
    if (round.snapshot) {
      round.snapshot->summary = control_.summary();
      checkpoints_->submit(std::move(round.snapshot));
    }
    if (checkpoints_ && sound) checkpoints_->store_if_copied();
  }

  /// A stop can itself make a read fail, by ending its wait for a server. That input is simply not read.
  template <class Read>
  auto unless_halted(const Read& read) -> decltype(read()) {
    try {
      return read();
    } catch (...) {
      if (control_.requested() == Request::none) throw;
      return {};
    }
  }

  /// Why a round was filled no further. With neither part, the next one can follow at once.
  struct Pause {
    std::optional<WallTime> sleep_until;
    std::optional<std::size_t> ended_source;
  };

  Pause fill_round() {
    while (!builder_.is_full()) {
      const std::optional<std::size_t> feed = next_feed();
      if (!feed) return wait_for_any();
      const std::shared_ptr<DecodedChunk>& chunk = inputs_.chunk_in_hand(*feed);
      if (!chunk) {
        Feed::Next next = unless_halted([&] { return inputs_.feed(*feed).take(); });
        if (!next.chunk && !next.ended && halted()) return {};
        if (next.ended && inputs_.end_feed(*feed, builder_)) return {.ended_source = merge_.source_of(*feed)};
        if (next.ended) continue;
        if (!next.chunk) return wait_for(*feed, next);
        take_up(*feed, std::move(next.chunk));
      }
      if (!builder_.has_room_for(*feed, *chunk)) break;
      if (const std::optional<WallTime> due = take_from(*feed, chunk)) return {due};
      if (chunk->is_taken()) {
        inputs_.drop_chunk(*feed);
        break;
      }
    }
    return {};
  }

  /// The merge's choice, among the feeds that do not wait for the table of a lookup.
  std::optional<std::size_t> next_feed() {
    while (true) {
      const std::optional<std::size_t> feed = merge_.choose();
      if (feed ? !gate_.hold(*feed) : !gate_.review()) return feed;
    }
  }

  void take_up(std::size_t feed, std::shared_ptr<DecodedChunk> chunk) {
    // Its records are in the cache of the worker that decoded it, so the round should go on there.
    if (builder_.is_empty()) builder_.begin(scheduler_.free_round(chunk->worker));
    inputs_.take_up(feed, std::move(chunk));
  }

  /// Returns when the next item is due, if that is not yet.
  std::optional<WallTime> take_from(std::size_t feed, const std::shared_ptr<DecodedChunk>& chunk) {
    const std::optional<Entry> next = chunk->next();
    if (!next) return std::nullopt;
    if (const std::optional<WallTime> due = held_back_until(feed, *next)) return due;
    if (std::exchange(has_rested_, false)) tick(feed);
    if (builder_.is_full()) return std::nullopt;
    const auto in_hand = [this](std::size_t other) -> auto& { return inputs_.chunk_in_hand(other); };
    pacer_.is_on() ? builder_.take(feed, chunk, true) : builder_.take_many(feed, in_hand);
    return std::nullopt;
  }

  Pause wait_for_any() { return {gate_.holds_any() ? WallTime::max() : tick_if_due()}; }

  Pause wait_for(std::size_t feed, const Feed::Next& next) {
    if (next.backlog == Backlog::unread) return {next.ask_again_at};
    quiet_.add({feed, next.backlog, next.quiet_since});
    return {};
  }

  std::optional<WallTime> held_back_until(std::size_t feed, const Entry& next) {
    if (!pacer_.is_on()) return std::nullopt;
    const TimeRules& rules = merge_.rules(merge_.source_of(feed));
    const Timestamp clock = std::max(merge_.clock(), rules.ignores(next) ? min_time : rules.clock_of(next));
    if (next.kind == Entry::Kind::event && next.arrival != max_time) pacer_.note_tick(merge_.clock(), clock);
    const WallTime now = WallTime::clock::now();
    const WallTime due = pacer_.due(builder_.records_read(), clock, now);
    return due > now ? std::optional{due} : std::nullopt;
  }

  /// While live input has nothing to read the clock follows the system's, but takes a step only when that
  /// matters: for a timer, and before the next record. Returns when the next timer is due.
  WallTime tick_if_due() {
    has_rested_ = true;
    const std::optional<std::size_t> feed = quiet_.any();
    if (!feed || !builder_.is_empty() || !scheduler_.idle()) return WallTime::max();
    Timestamp next = Timestamp::max();
    for (const auto& node : graph_.nodes()) next = std::min(next, node->next_clock_timer());
    if (next == Timestamp::max()) return WallTime::max();
    const Duration wait = next + tidemark::tick - system_time();
    if (wait <= Duration{}) tick(*feed);
    return after(WallTime::clock::now(), wait);
  }

  void tick(std::size_t feed) {
    builder_.apply(feed, {SourceEvent::Kind::clock, 0, system_time().time_since_epoch().count()});
  }

  asio::awaitable<void> end_source(std::size_t source) {
    if (inputs_.sources()[source]->is_incremental()) {
      inputs_.pause(source, control_.summary().read_earlier + builder_.records_read(), settings_.notify);
      co_await begin_round();
      builder_.interrupt(source);
      // The records that wait for a table must hear of this, even if they have all been read.
      if (gate_.is_table(source)) builder_.add_step(source);
      ++paused_;
      co_return;
    }
    inputs_.finish(source);
    survey_.take(WallTime::clock::now());
    std::vector<std::size_t> alone(1, source);
    if (builder_.was_interrupted(source)) {
      broken_off_.push_back(source);
    } else {
      co_await close_sources(std::move(alone), FlushCause::end_of_input);
    }
    // One by one, each would let the watermark rise to that of the others, which the recorded run never saw.
    if (broken_off_.empty() || is_replaying()) co_return;
    std::vector<std::size_t> together = std::exchange(broken_off_, {});
    co_await close_sources(std::move(together), FlushCause::interruption);
  }

  [[nodiscard]] bool is_replaying() const {
    for (std::size_t source = 0; source < inputs_.sources().size(); ++source) {
      if (inputs_.sources()[source]->traits.replays && !inputs_.has_finished(source)) return true;
    }
    return false;
  }

  asio::awaitable<void> close_sources(std::vector<std::size_t> sources, FlushCause cause) {
    for (const std::size_t source : sources) ended_.insert(inputs_.sources()[source]->index);
    co_await flush(cause);
    // After a flush that was cut short, these steps would close all the remaining windows.
    if (half_flushed_) co_return;
    co_await begin_round();
    for (const std::size_t source : sources) builder_.end_source(source);
    launch();
  }

  asio::awaitable<void> interrupt() {
    control_.note_interrupted();
    inputs_.stop_reading();
    if (failed()) co_return;
    const bool drains = control_.requested() == Request::drain;
    co_await begin_round();
    for (std::size_t source = 0; !drains && source < inputs_.sources().size(); ++source) {
      if (!inputs_.has_finished(source)) builder_.interrupt(source);
    }
    if (abandoned()) co_return;
    for (const SourceNode* source : inputs_.sources()) ended_.insert(source->index);
    paused_ = 0;
    broken_off_.clear();
    co_await flush(drains ? FlushCause::end_of_input : FlushCause::interruption);
  }

  /// Empties each stage that can get no more input, in as many rounds as it takes, so that its windows never
  /// have to be in memory twice.
  asio::awaitable<void> flush(FlushCause cause) {
    launch();
    for (const Node* stage : graph_.stages_fed_only_by(ended_)) {
      while (!stage->flushed() && !abandoned()) {
        co_await begin_round();
        builder_.add_flush(*stage, cause);
        launch();
      }
      half_flushed_ = half_flushed_ || !stage->flushed();
    }
    if (half_flushed_) control_.note_interrupted();
  }

  /// Ends the open round, and spreads the timers of its first step or its last over rounds of their own.
  asio::awaitable<void> close_crowds() {
    if (builder_.begins_in_crowd()) {
      Round& held = builder_.round();
      scheduler_.hold(held);
      co_await take_turns(builder_.hold_round());
      builder_.reopen(held);
    }
    if (builder_.ends_in_crowd()) {
      const Crowd crowd = builder_.defer_timers();
      launch();
      co_await take_turns(crowd);
      co_await begin_round();
      builder_.repeat_step(nullptr);
    }
    launch();
    // The stages then say where their next crowds are.
    while (!scheduler_.idle()) co_await workers_.woken();
  }

  /// It goes on though a checkpoint fails, as no shard can take an ordinary round while its windows are being
  /// closed.
  asio::awaitable<void> take_turns(Crowd crowd) {
    for (const Stage* stage : crowds_.stages()) {
      while (!stage->flushed() && !stage->has_closed(crowd) && !scheduler_.failed()) {
        co_await begin_round();
        builder_.repeat_step(stage);
        launch();
      }
    }
  }

  asio::awaitable<void> begin_round() {
    if (builder_.is_open()) co_return;
    if (!scheduler_.has_free_round()) {
      const Stopwatch::Lap lap{settings_.monitor.held_back()};
      while (!scheduler_.has_free_round()) co_await workers_.woken();
    }
    builder_.begin(scheduler_.free_round(workers_.worker()));
  }

  void launch() {
    if (!builder_.is_open() || builder_.is_empty()) return;
    scheduler_.launch(builder_.finish());
  }

  [[nodiscard]] bool all_ended() const { return ended_.size() == inputs_.sources().size(); }
  [[nodiscard]] bool all_read() const { return ended_.size() + paused_ == inputs_.sources().size(); }
  [[nodiscard]] bool failed() const { return scheduler_.failed() || (checkpoints_ && checkpoints_->error()); }
  [[nodiscard]] bool halted() const { return failed() || control_.requested() != Request::none; }

  /// Whether the open windows are to give no panes.
  [[nodiscard]] bool abandoned() const {
    const Request request = control_.requested();
    return failed() || request == Request::stop ||
           (request == Request::interrupt && (checkpoints_ || !is_live_));
  }

  Graph& graph_;
  Control& control_;
  const RunSettings& settings_;
  Pacer pacer_;
  bool is_live_ = graph_.is_live();
  std::set<std::size_t> ended_;
  std::size_t paused_ = 0;               ///< Incremental sources that have no more for this run.
  std::vector<std::size_t> broken_off_;  ///< Replays of an interrupted run, which wait to end together.
  bool has_rested_ = false;
  bool half_flushed_ = false;  ///< A flush was cut short, which leaves nothing that a checkpoint could hold.

  // Splits may wake the workers until they are gone, and rounds hold the splits' chunks.
  SplitMerge merge_;
  Workers workers_;
  Inputs inputs_;
  Scheduler scheduler_;
  RoundBuilder builder_;
  Crowds crowds_;
  QuietFeeds quiet_;
  TableGate gate_;
  Survey survey_;
  std::unique_ptr<CheckpointSchedule> checkpoints_;
};

}  // namespace

std::unique_ptr<Snapshot> coordinate(Graph& graph, const Plan& plan, Control& control,
                                     const RunSettings& settings) {
  return Coordinator{graph, plan, control, settings}.run();
}

}  // namespace tidemark::detail
