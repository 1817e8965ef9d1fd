#include "tidemark/pipeline.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "checkpoint/dry_run.hpp"
#include "graph/graph.hpp"
#include "monitoring/outline.hpp"
#include "runtime/coordinator.hpp"
#include "runtime/drop_guard.hpp"
#include "runtime/standby.hpp"
#include "tidemark/detail/capabilities.hpp"
#include "tidemark/detail/drops.hpp"

namespace tidemark {
namespace {

constexpr std::size_t default_batch_size = 4096;

/// The cores that this process may use. A container may allow fewer than the machine has.
std::size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : max_threads;
}

std::size_t checked(std::string_view what, std::size_t asked, std::size_t fallback, std::size_t limit) {
  if (asked > limit) throw InvalidPipeline(fmt::format("the {} is {}; give at most {}", what, asked, limit));
  return asked == 0 ? std::min(fallback, limit) : asked;
}

void check_storable(const detail::Graph& graph, const RunOptions& options) {
  for (const auto& node : graph.nodes()) {
    const auto* stage = dynamic_cast<const detail::Stage*>(node.get());
    if (stage == nullptr || stage->unstorable.empty()) continue;
    const bool may_spill = options.memory && stage->keyed_state() != nullptr;
    if (!options.state && !may_spill) continue;
    throw InvalidPipeline(
        fmt::format("step '{}' cannot go to disk; give {} a Codec that decodes to the same type", stage->name,
                    stage->unstorable));
  }
}

void check_continuity(const detail::Graph& graph, const RunOptions& options) {
  if (options.state) return;
  std::vector<const detail::Node*> continuing;  // For each node, a source upstream that has the trait.
  for (const auto& node : graph.nodes()) {
    const auto* source = dynamic_cast<const detail::SourceNode*>(node.get());
    if (source != nullptr && source->is_incremental())
      throw InvalidPipeline(
          fmt::format("source '{}' is incremental, so the run needs state to go on from", node->name));
    const detail::Node* upstream = source != nullptr && source->traits.continues ? source : nullptr;
    for (const detail::Wire& input : node->inputs) {
      if (upstream == nullptr) upstream = continuing[input.node];
    }
    continuing.push_back(upstream);
    if (upstream == nullptr || !node->is_stage()) continue;
    throw InvalidPipeline(fmt::format(
        "source '{}' starts where the last run stopped reading, but step '{}' would start empty, and give "
        "parts of results as if they were whole; give the run state, or start the source elsewhere",
        upstream->name, node->name));
  }
}

void acknowledge_input(const detail::Graph& graph) {
  for (const auto& node : graph.nodes()) {
    const auto* source = dynamic_cast<const detail::SourceNode*>(node.get());
    try {
      if (source != nullptr) source->reader->source().acknowledge();
    } catch (...) {
      node->throw_failed_unless_error();
    }
  }
}

void check_drop_limit(const RunOptions& options) {
  if (const double share = options.max_dropped.value_or(0); std::isnan(share) || share < 0 || share > 1)
    throw InvalidPipeline(fmt::format("max_dropped is {}; give a share from 0 to 1", share));
}

void check_checkpoint_interval(const RunOptions& options) {
  const Duration interval = options.state ? options.state->checkpoint_every : Duration{};
  if (interval < Duration{} || interval > max_duration)
    throw InvalidPipeline(
        fmt::format("checkpoints cannot be {} apart; give 0s or more", to_string(interval)));
}

using Request = detail::RunControl::Request;
using SinkEntry = detail::Graph::SinkEntry;

template <class Call>
void for_each_sink(const detail::Graph& graph, const Call& call) {
  for (const detail::Graph::SinkEntry& entry : graph.sinks()) {
    try {
      call(entry);
    } catch (...) {
      entry.node->throw_failed_unless_error();
    }
  }
}

void prevent_feedback(const detail::Graph& graph) {
  for (const auto& node : graph.nodes()) {
    const auto* reading = dynamic_cast<const detail::SourceNode*>(node.get());
    auto* source = reading ? dynamic_cast<detail::SourceWithPatterns*>(&reading->reader->source()) : nullptr;
    if (source == nullptr) continue;
    for (const SinkEntry& entry : graph.sinks()) {
      if (const auto* sink = dynamic_cast<const detail::SinkWithDestination*>(entry.sink))
        source->leave_out(sink->destination());
    }
  }
}

void open_sinks(const detail::Graph& graph, detail::Checkpointer* checkpointer, const Notify& notify) {
  for_each_sink(graph, [&](const SinkEntry& entry) {
    if (checkpointer != nullptr) entry.sink->recover(checkpointer->recovery_of(*entry.node));
    entry.sink->open(entry.traits);
  });
  if (checkpointer == nullptr || !checkpointer->store().is_backup()) return;
  notify(fmt::format(
      "WARNING: going back to a backup of checkpoint {}, taken at {}; whatever the job wrote after that is "
      "written again",
      checkpointer->last().number, to_string(checkpointer->last().taken_at)));
}

/// Ends the timed sinks of a run without state. A sink whose output waits for a time learns from this one cut
/// whether all time has passed or the run was cut off. It keeps the cut for its own `prepare` and `commit`.
void end_timed_sinks(const detail::Graph& graph, bool finished) {
  for_each_sink(graph, [&](const SinkEntry& entry) {
    if (dynamic_cast<detail::TimedSink*>(entry.sink) != nullptr)
      entry.sink->cut({.last = true, .finished = finished});
  });
}

/// Refuses options that do not fit the graph, and keeps the sources from reading what the sinks write.
void prepare(const detail::Graph& graph, const RunOptions& options) {
  check_storable(graph, options);
  check_continuity(graph, options);
  check_drop_limit(options);
  check_checkpoint_interval(options);
  prevent_feedback(graph);
}

}  // namespace

struct Pipeline::State {
  const detail::Clock& clock = detail::real_clock();
  std::mutex notice_mutex;
  Notify on_notice;
  const Notify notify = [this](Notice notice) {
    const std::scoped_lock lock{notice_mutex};
    if (on_notice) on_notice(notice);
  };
  detail::RunControl control;
  detail::Monitor monitor{clock};
  /// The lease outlasts the sinks, unless they have nothing left to clear up.
  std::optional<detail::Lease> lease;
  /// The graph is the last member, since its sources may use the others until they are gone.
  detail::Graph graph;

  RunSummary run(const RunOptions& options);
  std::vector<std::string> check(const RunOptions& options);

 private:
  [[nodiscard]] std::shared_ptr<detail::Store> open_store(const StateOptions& state);
  [[nodiscard]] RunSummary give_up_standing_by() const;
  [[nodiscard]] std::unique_ptr<detail::Checkpointer> restore(const RunOptions& options,
                                                              std::shared_ptr<detail::Store> store,
                                                              detail::StoreAccess access);
  RunSummary execute(const RunOptions& options, detail::TaskPlan& plan, detail::RunSettings& settings,
                     std::shared_ptr<detail::Store> store);
};

Pipeline::Pipeline() : state_(std::make_unique<State>()) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

detail::Graph& Pipeline::graph() { return state_->graph; }

RunSummary Pipeline::State::run(const RunOptions& options) {
  detail::RunSettings settings{
      .threads = checked("number of threads", options.threads, usable_cores(), max_threads),
      .batch_size = checked("batch size", options.batch_size, default_batch_size, max_batch_size),
      .pacer = {options.speed, options.rate},
      .notify = notify,
      .monitor = monitor,
      .clock = clock};
  prepare(graph, options);
  // There are enough rounds that every worker has one while others wait for a sink or for a shard.
  detail::TaskPlan plan = graph.plan(settings.threads, settings.threads + 3, settings.batch_size);
  on_notice = options.on_notice;
  if (!options.state) return execute(options, plan, settings, nullptr);
  std::shared_ptr<detail::Store> store = open_store(*options.state);
  return store ? execute(options, plan, settings, std::move(store)) : give_up_standing_by();
}

/// Opens the run's store. Returns null if the run is asked to end while it stands by.
std::shared_ptr<detail::Store> Pipeline::State::open_store(const StateOptions& state) {
  if (state.store) return state.store;
  const detail::Lease& own = lease.emplace(state.directory);
  if (!state.standby) return own.take();
  return detail::Standby{graph, state, control, monitor, notify, clock}.wait(own);
}

RunSummary Pipeline::State::give_up_standing_by() const {
  if (control.requested() == Request::interrupt && !graph.is_live())
    throw Interrupted("the run was interrupted while it stood by, before the end of its input");
  return {.interrupted = true, .only_stood_by = true};
}

/// Gives the stages their memory budget and their stored state. Returns null for a run without state.
std::unique_ptr<detail::Checkpointer> Pipeline::State::restore(const RunOptions& options,
                                                               std::shared_ptr<detail::Store> store,
                                                               detail::StoreAccess access) {
  const bool spills_beside_state = store && access == detail::StoreAccess::write;
  const detail::ScratchSpace space = spills_beside_state ? store->scratch_space() : detail::ScratchSpace{};
  std::unique_ptr<detail::Checkpointer> checkpointer;
  if (options.state) {
    const auto announce = [this, &options](const Checkpoint& checkpoint) {
      monitor.note_checkpoint(checkpoint.number);
      if (options.on_checkpoint) options.on_checkpoint(checkpoint);
    };
    checkpointer = std::make_unique<detail::Checkpointer>(graph, *options.state, std::move(store), clock,
                                                          notify, announce, access);
  }
  if (options.memory) graph.share_memory(*options.memory, space);
  if (checkpointer) checkpointer->restore_stages();
  return checkpointer;
}

RunSummary Pipeline::State::execute(const RunOptions& options, detail::TaskPlan& plan,
                                    detail::RunSettings& settings, std::shared_ptr<detail::Store> store) {
  monitor.begin(graph, plan, options);
  detail::DropGuard guard(graph, options.max_dropped, notify, clock);
  const bool is_live = graph.is_live();
  if (is_live) plan.add_last([&guard](const detail::Round& round) { guard.review(round); });

  const auto checkpointer = restore(options, std::move(store), detail::StoreAccess::write);
  if (checkpointer) monitor.resume(*checkpointer);
  control.begin_summary(graph, checkpointer ? summary_in(checkpointer->last()) : RunSummary{});
  guard.add_earlier(control.summary());

  const bool has_nothing_to_do = checkpointer && checkpointer->has_nothing_to_do();
  settings.checkpointer = checkpointer.get();
  settings.sources_opened = [&] { open_sinks(graph, checkpointer.get(), settings.notify); };
  const std::unique_ptr<detail::Snapshot> last = detail::coordinate(graph, plan, control, settings);

  RunSummary summary = control.summary();
  if (has_nothing_to_do) {
    notify(Notice::info(
        "the job had finished, so nothing was read or written; give it new state to run it again"));
    lease.reset();
    return summary;
  }
  const Request request = control.requested();
  const bool is_unfinished = summary.interrupted && request != Request::drain && !is_live;
  const bool fails = is_unfinished && request == Request::interrupt;
  if (fails && !checkpointer)
    throw Interrupted("the run was interrupted before the end of its input, and committed nothing");
  const bool goes_on_live = is_live && last && !last->checkpoint.finished;
  if (options.max_dropped && !goes_on_live) detail::check_drops(summary, *options.max_dropped);
  if (options.before_commit) options.before_commit(summary);
  if (is_unfinished && !checkpointer) return summary;
  if (!checkpointer) end_timed_sinks(graph, !summary.interrupted || request == Request::drain);
  for_each_sink(graph, [](const SinkEntry& entry) { entry.sink->prepare(); });
  if (last) checkpointer->complete(*last);
  for_each_sink(graph, [](const SinkEntry& entry) { entry.sink->commit(); });
  acknowledge_input(graph);
  if (last) lease.reset();
  if (fails) throw Interrupted("the run was interrupted before the end of its input; the next one goes on");
  return summary;
}

RunSummary Pipeline::run(const RunOptions& options) try {
  RunSummary summary = state_->run(options);
  if (summary.only_stood_by) state_->control.note_interrupted();
  state_->monitor.enter(LiveStatus::Phase::finished);
  return summary;
} catch (...) {
  state_->monitor.fail();
  throw;
}

/// A dry run: the start of a run, up to where it would read or write.
std::vector<std::string> Pipeline::State::check(const RunOptions& options) {
  prepare(graph, options);
  if (!options.state) return {};
  on_notice = options.on_notice;
  const detail::TaskPlan plan = graph.plan(1, 1, 1);
  const auto checkpointer =
      restore(options, detail::store_for_dry_run(*options.state), detail::StoreAccess::read);
  const detail::RunSettings settings{.pacer = {options.speed, options.rate},
                                     .notify = notify,
                                     .monitor = monitor,
                                     .clock = clock,
                                     .checkpointer = checkpointer.get(),
                                     .sources_opened = [&] { dry_run_sinks(graph, *checkpointer, notify); },
                                     .is_dry_run = true};
  // Without a checkpoint, no source has a place to lose.
  checkpointer->last().number == 0 ? settings.sources_opened()
                                   : void(detail::coordinate(graph, plan, control, settings));
  return forecast(graph, *checkpointer);
}

std::vector<std::string> Pipeline::check(const RunOptions& options) { return state_->check(options); }

Outline Pipeline::outline() const { return detail::outline_of(state_->graph); }

void Pipeline::remember(std::string name, std::function<std::string()> save,
                        std::function<void(std::string_view)> restore) {
  state_->graph.remember({std::move(name), std::move(save), std::move(restore)});
}

void Pipeline::stop() { state_->control.request(Request::stop); }
void Pipeline::interrupt() { state_->control.request(Request::interrupt); }
void Pipeline::drain() { state_->control.request(Request::drain); }
RunSummary Pipeline::progress() const { return state_->control.summary(); }
std::vector<WatermarkStatus> Pipeline::watermarks() const { return state_->control.status(); }
LiveStatus Pipeline::live_status() const { return state_->monitor.status(progress()); }
Counter Pipeline::counter(const std::string& name) { return state_->monitor.counter(name); }

}  // namespace tidemark
