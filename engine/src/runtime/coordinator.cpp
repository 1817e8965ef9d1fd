#include "runtime/coordinator.hpp"

#include <deque>
#include <set>

#include "runtime/round_builder.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/workers.hpp"

namespace tidemark::detail {
namespace {

using Request = Control::Request;

std::vector<const SourceNode*> sources_of(const Graph& graph) {
  std::vector<const SourceNode*> sources;
  for (const auto& node : graph.nodes()) {
    if (const auto* source = dynamic_cast<const SourceNode*>(node.get())) sources.push_back(source);
  }
  return sources;
}

std::vector<std::unique_ptr<Round>> make_rounds(const Graph& graph, std::size_t count) {
  std::vector<std::unique_ptr<Round>> rounds;
  while (rounds.size() < count) rounds.push_back(graph.make_round(rounds.size()));
  return rounds;
}

TimeRules rules_of(const Reader& reader) {
  const SourceTraits traits = reader.source().traits();
  return {reader.policy().watermark_delay, traits.watermarks, traits.clock, reader.has_arrival_time()};
}

/// The sequence of a run: it asks the merge which split is next, fills rounds from that split's feed, and
/// launches them. It never blocks; it sleeps when it has no input or no round to fill.
class Coordinator {
 public:
  Coordinator(Graph& graph, const Plan& plan, Control& control, const RunSettings& settings)
      : graph_(graph),
        control_(control),
        settings_(settings),
        sources_(sources_of(graph)),
        workers_(settings.threads, std::max<std::size_t>(graph.sinks().size(), 1)),
        scheduler_(
            plan, make_rounds(graph, plan.slots), [&control](Round& round) { control.retire(round); },
            workers_),
        builder_(merge_, sources_, settings.batch_size) {
    control_.attach(&workers_);
  }

  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { control_.attach(nullptr); }

  void run() {
    for (std::size_t source = 0; source < sources_.size(); ++source) open(source);
    settings_.sources_opened();
    workers_.run(run_to_rest());
  }

 private:
  void open(std::size_t source) try {
    const SourceNode& node = *sources_[source];
    merge_.add_source(rules_of(*node.reader));
    FeedGroup& group =
        groups_.emplace_back(node, graph_.column_of(node.outputs.front()), settings_.threads, workers_);
    for (auto& split : node.reader->open(settings_.notify)) {
      merge_.add_split(source);
      feeds_.emplace_back(group, std::move(split), settings_.batch_size);
    }
  } catch (...) {
    sources_[source]->throw_failed_unless_error();
  }

  /// Whatever fails, the rounds under way are seen out, and one of them may have failed earlier in the input.
  asio::awaitable<void> run_to_rest() {
    std::exception_ptr error;
    try {
      co_await read_all();
    } catch (...) {
      error = std::current_exception();
    }
    for (Feed& feed : feeds_) feed.close();
    launch();
    while (!scheduler_.idle()) co_await workers_.woken();
    if (scheduler_.failed()) std::rethrow_exception(scheduler_.error());
    if (error) std::rethrow_exception(error);
  }

  asio::awaitable<void> read_all() {
    if (feeds_.size() > 1) co_await peek_all();
    for (std::size_t source = 0; source < sources_.size() && !halted(); ++source) {
      if (!merge_.has_open_splits(source)) co_await end_source(source);
    }
    while (!halted()) {
      const std::optional<std::size_t> split = merge_.choose();
      if (!split) co_return;
      if (!builder_.is_open()) {
        co_await begin_round();
        continue;
      }
      const Feed::Next next = feeds_[*split].front();
      if (next.chunk) {
        take(*split, next.chunk);
      } else if (next.ended) {
        co_await end_split(*split);
      } else {
        launch();
        co_await workers_.woken();
      }
    }

    if (ended_.size() == sources_.size()) co_return;
    control_.note_interrupted();
    for (const SourceNode* source : sources_) ended_.insert(source->index);
    co_await flush();
  }

  /// A split that has yet to start stands at its first record, unless its watermark comes from elsewhere.
  asio::awaitable<void> peek_all() {
    for (std::size_t split = 0; split < feeds_.size(); ++split) {
      if (!sources_[merge_.source_of(split)]->reader->policy().watermark_delay) continue;
      std::optional<Entry> first;
      while (!halted() && !feeds_[split].peek(first)) co_await workers_.woken();
      if (first) merge_.place_at(split, *first);
    }
  }

  void take(std::size_t split, const std::shared_ptr<DecodedChunk>& chunk) {
    builder_.take(split, chunk);
    const bool used_up = chunk->next() == nullptr;
    if (used_up) feeds_[split].pop();
    if (used_up || builder_.is_full()) launch();
  }

  asio::awaitable<void> end_split(std::size_t split) {
    const std::size_t source = merge_.source_of(split);
    merge_.end_split(split);
    if (merge_.has_open_splits(source)) {
      builder_.add_step(source);
      if (builder_.is_full()) launch();
    } else {
      co_await end_source(source);
    }
  }

  asio::awaitable<void> end_source(std::size_t source) {
    try {
      sources_[source]->reader->source().finish();
    } catch (...) {
      sources_[source]->throw_failed_unless_error();
    }
    ended_.insert(sources_[source]->index);
    co_await flush();
    // After a flush that was cut short, this step would close all the remaining windows.
    if (abandoned()) co_return;
    co_await begin_round();
    merge_.end_source(source);
    builder_.add_step(source);
    launch();
  }

  /// Empties each stage that can get no more input, in as many rounds as it takes, so that its windows never
  /// have to be in memory twice.
  asio::awaitable<void> flush() {
    launch();
    for (const Node* stage : graph_.stages_fed_only_by(ended_)) {
      while (!stage->flushed() && !abandoned()) {
        co_await begin_round();
        builder_.add_flush(*stage);
        launch();
      }
      if (!stage->flushed()) control_.note_interrupted();
    }
  }

  asio::awaitable<void> begin_round() {
    while (!builder_.is_open() && scheduler_.free_round() == nullptr) co_await workers_.woken();
    if (!builder_.is_open()) builder_.begin(*scheduler_.free_round());
  }

  void launch() {
    if (!builder_.is_open() || builder_.is_empty()) return;
    builder_.finish();
    scheduler_.launch();
  }

  [[nodiscard]] bool halted() const { return scheduler_.failed() || control_.requested() != Request::none; }
  [[nodiscard]] bool abandoned() const {
    return scheduler_.failed() || control_.requested() == Request::stop;
  }

  Graph& graph_;
  Control& control_;
  const RunSettings& settings_;
  std::vector<const SourceNode*> sources_;
  std::set<std::size_t> ended_;

  // Splits may wake the workers until they are gone, and chunks go back to their group.
  Workers workers_;
  std::deque<FeedGroup> groups_;
  std::deque<Feed> feeds_;
  Scheduler scheduler_;
  SplitMerge merge_;
  RoundBuilder builder_;
};

}  // namespace

void coordinate(Graph& graph, const Plan& plan, Control& control, const RunSettings& settings) {
  Coordinator{graph, plan, control, settings}.run();
}

}  // namespace tidemark::detail
