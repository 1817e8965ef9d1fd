#include "runtime/coordinator.hpp"

#include <set>
#include <utility>
#include <vector>

#include "runtime/checkpoint_schedule.hpp"
#include "runtime/idleness_detector.hpp"
#include "runtime/input_sampler.hpp"
#include "runtime/input_set.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/storm_planner.hpp"
#include "runtime/table_gate.hpp"
#include "runtime/workers.hpp"

// The coordinator is the one sequential part of a run. Whatever depends on timing is decided here, and
// becomes a step or a `SourceEvent`, so that all that follows is a function of the steps.
//
// 1. `start` gives each split a fetcher, and places it at its first record or where a checkpoint left it.
// 2. `read` loops: it takes a free round, fills it from the fetchers that the merge chooses, attaches a
//    checkpoint if one is due, and launches the round. A round ends when it is full or no more is ready.
// 3. When a source ends, `flush` empties the stages that can get no more input.
// 4. `run_to_end` takes the last checkpoint, and waits for the rounds that are under way.
//
// The coordinator is a coroutine that any worker may resume. It never blocks: when it has no input or no free
// round, it suspends in `Workers::woken`, and that worker turns to other work. So one thread can do a whole
// run, and a slow sink slows the sources by keeping the rounds.

namespace tidemark::detail {
namespace {

using Request = RunControl::Request;

std::vector<std::unique_ptr<Round>> make_rounds(const Graph& graph, std::size_t count) {
  std::vector<std::unique_ptr<Round>> rounds;
  while (rounds.size() < count) rounds.push_back(graph.make_round(rounds.size()));
  return rounds;
}

/// The sequence of a run: it asks the merge which fetcher is next, fills rounds from it, and launches them.
class Coordinator {
 public:
  Coordinator(Graph& graph, const TaskPlan& plan, RunControl& control, const RunSettings& settings)
      : graph_(graph),
        control_(control),
        settings_(settings),
        clock_(settings.clock),
        pacer_(settings.pacer),
        workers_(settings.threads,
                 std::max<std::size_t>(graph.sinks().size() + (settings.checkpointer ? 1 : 0), 1), clock_),
        inputs_(graph, settings.threads, settings.batch_size, workers_, clock_, merge_),
        scheduler_(
            plan, make_rounds(graph, plan.slots), [this](Round& round) { retire(round); }, workers_),
        builder_(merge_, inputs_.sources(), settings.batch_size, settings.notify),
        storms_(graph, inputs_.sources()),
        idleness_(inputs_, merge_, builder_, clock_),
        gate_(graph, inputs_, merge_, idleness_, clock_.system_time()),
        sampler_(inputs_, merge_, idleness_, settings.monitor) {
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
    if (settings_.is_dry_run) {
      inputs_.dry_run(settings_.notify);
      return nullptr;
    }
    workers_.run(run_to_end());
    if (checkpoints_ && checkpoints_->error()) std::rethrow_exception(checkpoints_->error());
    return checkpoints_ ? checkpoints_->take_last() : nullptr;
  }

 private:
  void resume(Checkpointer& checkpointer) {
    checkpoints_ = std::make_unique<CheckpointSchedule>(checkpointer, graph_, workers_, clock_);
    builder_.resume(checkpointer.last());
    for (std::size_t source = 0; source < inputs_.sources().size(); ++source) {
      inputs_.resume(source, checkpointer.saved(*inputs_.sources()[source]));
      if (inputs_.has_finished(source)) ended_.insert(inputs_.sources()[source]->index);
    }
  }

  /// Runs until nothing is under way. Whatever fails, the launched rounds are seen out, since one of them may
  /// have failed earlier in the input.
  asio::awaitable<void> run_to_end() {
    std::exception_ptr error;
    try {
      co_await start();
      settings_.monitor.enter(LiveStatus::Phase::running);
      co_await read();
      settings_.monitor.enter(LiveStatus::Phase::finishing);
      sampler_.sample(clock_.steady_time());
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
    inputs_.add_new_fetchers(builder_, control_);
    inputs_.finish_resuming(builder_, settings_.notify);
    sampler_.sample(clock_.steady_time());
    for (std::size_t fetcher = 0; inputs_.fetcher_count() > 1 && fetcher < inputs_.fetcher_count();
         ++fetcher) {
      if (!inputs_.is_placed(fetcher)) co_await peek(fetcher);
    }
    if (checkpoints_ && settings_.checkpointer->has_news()) co_await checkpoint(false);
    for (std::size_t source = 0; source < inputs_.sources().size() && !halted(); ++source) {
      if (!inputs_.has_fetchers(source) && !inputs_.is_live(source) && !inputs_.has_finished(source))
        co_await end_source(source);
    }
  }

  /// Places a split that has yet to start at its first record, unless its watermark comes from elsewhere.
  asio::awaitable<void> peek(std::size_t fetcher) {
    const TimeRules& rules = merge_.rules(merge_.source_of(fetcher));
    if (!rules.delay || rules.replays) co_return;
    const auto look = [&] { return unless_halted([&] { return inputs_.fetcher(fetcher).peek(); }); };
    std::optional<std::shared_ptr<DecodedChunk>> found = look();
    for (; !found && !halted(); found = look()) co_await workers_.woken();
    if (!found || !*found) co_return;
    co_await begin_round();
    builder_.place(fetcher, *found, (*found)->first_record().value_or(0));
    launch();
  }

  asio::awaitable<void> read() {
    while (true) {
      // The hold is read before the halt, so that no input is read after a stop that a checkpoint asked for
      // as it ended.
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
        builder_.limit_watermark(source, storms_.limit(source));
      builder_.limit_clock(storms_.clock_limit());
      inputs_.add_new_fetchers(builder_, control_);
      const SteadyTime review_at = idleness_.review();
      gate_.review();
      const Stall stall = fill_round();
      if (builder_.begins_in_storm() || builder_.ends_in_storm()) co_await spread_storms();
      if (stall.ended_source) co_await end_source(*stall.ended_source);
      if (checkpoint_due() <= clock_.steady_time() && !all_read()) co_await checkpoint(false);
      launch();
      if (stall.sleep_until) go_on_copying();
      control_.publish(inputs_.status());
      const SteadyTime next_duty =
          std::min({review_at, checkpoint_due(), sampler_.sample_if_due(clock_.steady_time())});
      if (stall.sleep_until) co_await workers_.woken(std::min(*stall.sleep_until, next_duty));
    }
  }

  [[nodiscard]] SteadyTime checkpoint_due() const {
    return can_checkpoint() && !halted() ? checkpoints_->due(builder_.steps_taken()) : SteadyTime::max();
  }

  [[nodiscard]] bool can_checkpoint() const { return checkpoints_ && !half_flushed_ && broken_off_.empty(); }

  /// Launches an empty round if a checkpoint needs one. Shards copy its keys a few in each round, so it needs
  /// rounds even while there is no input.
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
    if (sound) storms_.review(round);
    control_.retire(round, sound);
    if (round.snapshot) {
      round.snapshot->summary = control_.summary();
      checkpoints_->submit(std::move(round.snapshot));
    }
    if (checkpoints_ && sound) checkpoints_->store_if_copied();
  }

  /// Calls `read`, and ignores its failure once the run has been asked to end. A stop can itself make a read
  /// fail, by ending its wait for a server. That input is simply not read.
  template <class Read>
  auto unless_halted(const Read& read) -> decltype(read()) {
    try {
      return read();
    } catch (...) {
      if (control_.requested() == Request::none) throw;
      return {};
    }
  }

  /// Why a round was filled no further. If neither member is set, the next round can follow at once.
  struct Stall {
    std::optional<SteadyTime> sleep_until;
    std::optional<std::size_t> ended_source;
  };

  Stall fill_round() {
    while (!builder_.is_full()) {
      const std::optional<std::size_t> fetcher = next_fetcher();
      if (!fetcher) return wait_for_any();
      const std::shared_ptr<DecodedChunk>& chunk = inputs_.chunk_in_hand(*fetcher);
      if (!chunk) {
        SplitFetcher::Next next = unless_halted([&] { return inputs_.fetcher(*fetcher).take(); });
        if (!next.chunk && !next.ended && halted()) return {};
        if (next.ended && inputs_.end_fetcher(*fetcher, builder_))
          return {.ended_source = merge_.source_of(*fetcher)};
        if (next.ended) continue;
        if (!next.chunk) return wait_for(*fetcher, next);
        take_up(*fetcher, std::move(next.chunk));
      }
      if (!builder_.has_room_for(*fetcher, *chunk)) break;
      if (const std::optional<SteadyTime> due = take_from(*fetcher, chunk)) return {due};
      if (chunk->is_taken()) {
        inputs_.drop_chunk(*fetcher);
        break;
      }
    }
    return {};
  }

  /// The merge's choice, among the fetchers that do not wait for the table of a lookup.
  std::optional<std::size_t> next_fetcher() {
    while (true) {
      const std::optional<std::size_t> fetcher = merge_.choose();
      if (fetcher ? !gate_.hold(*fetcher) : !gate_.review()) return fetcher;
    }
  }

  void take_up(std::size_t fetcher, std::shared_ptr<DecodedChunk> chunk) {
    // The chunk's records are in the cache of the worker that decoded it, so the round should go on there.
    if (builder_.is_empty()) builder_.begin(scheduler_.free_round(chunk->worker));
    inputs_.take_up(fetcher, std::move(chunk));
  }

  /// Takes items from a chunk. In a paced run, it returns when the next item is due if that is not yet.
  std::optional<SteadyTime> take_from(std::size_t fetcher, const std::shared_ptr<DecodedChunk>& chunk) {
    const std::optional<Entry> next = chunk->next();
    if (!next) return std::nullopt;
    if (const std::optional<SteadyTime> due = held_back_until(fetcher, *next)) return due;
    if (std::exchange(has_waited_, false)) tick(fetcher);
    if (builder_.is_full()) return std::nullopt;
    const auto in_hand = [this](std::size_t other) -> auto& { return inputs_.chunk_in_hand(other); };
    pacer_.is_on() ? builder_.take(fetcher, chunk, true) : builder_.take_many(fetcher, in_hand);
    return std::nullopt;
  }

  Stall wait_for_any() { return {gate_.holds_any() ? SteadyTime::max() : tick_if_due()}; }

  Stall wait_for(std::size_t fetcher, const SplitFetcher::Next& next) {
    if (next.backlog == Backlog::unread) return {next.ask_again_at};
    idleness_.add({fetcher, next.backlog, next.quiet_since});
    return {};
  }

  std::optional<SteadyTime> held_back_until(std::size_t fetcher, const Entry& next) {
    if (!pacer_.is_on()) return std::nullopt;
    const TimeRules& rules = merge_.rules(merge_.source_of(fetcher));
    const Timestamp clock = std::max(merge_.clock(), rules.ignores(next) ? min_time : rules.clock_of(next));
    if (next.kind == Entry::Kind::event && next.arrival != max_time) pacer_.note_tick(merge_.clock(), clock);
    const SteadyTime now = clock_.steady_time();
    const SteadyTime due = pacer_.due(builder_.records_read(), clock, now);
    return due > now ? std::optional{due} : std::nullopt;
  }

  /// While live input has nothing to read the clock follows the system's, but takes a step only when that
  /// matters: for a timer, and before the next record. Returns when the next timer is due.
  SteadyTime tick_if_due() {
    has_waited_ = true;
    const std::optional<std::size_t> fetcher = idleness_.any();
    if (!fetcher || !builder_.is_empty() || !scheduler_.idle()) return SteadyTime::max();
    Timestamp next = Timestamp::max();
    for (const auto& node : graph_.nodes()) next = std::min(next, node->next_clock_timer());
    if (next == Timestamp::max()) return SteadyTime::max();
    const Duration wait = next + tidemark::tick - clock_.system_time();
    if (wait <= Duration{}) tick(*fetcher);
    return after(clock_.steady_time(), wait);
  }

  void tick(std::size_t fetcher) {
    builder_.apply(fetcher, {SourceEvent::Kind::clock, 0, clock_.system_time().time_since_epoch().count()});
  }

  asio::awaitable<void> end_source(std::size_t source) {
    if (inputs_.sources()[source]->is_incremental()) {
      inputs_.pause(source, control_.summary().read_earlier + builder_.records_read(), settings_.notify);
      co_await begin_round();
      builder_.interrupt(source);
      // The records that wait for a table must hear of its pause, even if they have all been read.
      if (gate_.is_table(source)) builder_.add_step(source);
      ++paused_;
      co_return;
    }
    inputs_.finish(source);
    sampler_.sample(clock_.steady_time());
    std::vector<std::size_t> alone(1, source);
    if (builder_.was_interrupted(source)) {
      broken_off_.push_back(source);
    } else {
      co_await close_sources(std::move(alone), FlushCause::end_of_input);
    }
    // Interrupted replays end together. One by one, each would let the watermark rise to that of the others,
    // which the recorded run never saw.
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
  asio::awaitable<void> spread_storms() {
    if (builder_.begins_in_storm()) {
      Round& held = builder_.round();
      scheduler_.hold(held);
      co_await take_turns(builder_.hold_round());
      builder_.reopen(held);
    }
    if (builder_.ends_in_storm()) {
      const TimerStorm storm = builder_.defer_timers();
      launch();
      co_await take_turns(storm);
      co_await begin_round();
      builder_.repeat_step(nullptr);
    }
    launch();
    // Once those rounds have retired, the stages have said where their next storms are.
    while (!scheduler_.idle()) co_await workers_.woken();
  }

  /// Gives each stage its turn in a storm. This goes on even if a checkpoint fails, as no shard can take an
  /// ordinary round while its windows are being closed.
  asio::awaitable<void> take_turns(TimerStorm storm) {
    for (const Stage* stage : storms_.stages()) {
      while (!stage->flushed() && !stage->has_closed(storm) && !scheduler_.failed()) {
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
  RunControl& control_;
  const RunSettings& settings_;
  const Clock& clock_;
  Pacer pacer_;
  bool is_live_ = graph_.is_live();
  std::set<std::size_t> ended_;
  std::size_t paused_ = 0;  ///< How many incremental sources have no more for this run.
  /// The replays of an interrupted run, which wait to end together.
  std::vector<std::size_t> broken_off_;
  bool has_waited_ = false;
  bool half_flushed_ = false;  ///< A flush was cut short, which leaves nothing that a checkpoint could hold.

  // The order of these matters: splits may wake the workers until they are gone, and rounds hold the splits'
  // chunks.
  SplitMerge merge_;
  Workers workers_;
  InputSet inputs_;
  Scheduler scheduler_;
  RoundBuilder builder_;
  StormPlanner storms_;
  IdlenessDetector idleness_;
  TableGate gate_;
  InputSampler sampler_;
  std::unique_ptr<CheckpointSchedule> checkpoints_;
};

}  // namespace

std::unique_ptr<Snapshot> coordinate(Graph& graph, const TaskPlan& plan, RunControl& control,
                                     const RunSettings& settings) {
  return Coordinator{graph, plan, control, settings}.run();
}

}  // namespace tidemark::detail
