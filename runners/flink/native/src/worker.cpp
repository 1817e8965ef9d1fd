#include "tidemark/flink/worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "job_codec.hpp"
#include "job_graph.hpp"
#include "packing.hpp"
#include "tidemark/detail/drops.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/drops.hpp"

// One subtask on a TaskManager. It builds the whole job from its description, and runs only its own fragment.
// Java hands it bytes, and polls it for packets to pass on.

namespace tidemark::flink {

struct Worker::State {
  void emit(std::size_t output, std::size_t key_group, std::string_view body) {
    std::string& packet = packets.emplace_back();
    packet.reserve(packet_header_size + body.size());
    packet.append(
        {static_cast<char>(output), static_cast<char>(output >> 8U), static_cast<char>(key_group), 0});
    packet.append(body);
  }

  template <class Kind>
  Kind& as() const {
    auto* own = dynamic_cast<Kind*>(fragment.get());
    if (own == nullptr) throw Error(fmt::format("step '{}' was given input of the wrong kind", part->name));
    return *own;
  }

  /// Flink assigns all the partitions that a subtask begins with before it reads any, but files one by one.
  detail::SourceFragment& source_at_work() const {
    auto& source = as<detail::SourceFragment>();
    if (!reads_several_files) source.expect_no_splits();
    return source;
  }

  template <class Call>
  void cut(std::size_t split, const Call& call) try {
    detail::SourceFragment& source = source_at_work();
    if (!chunkers.contains(split))
      throw Error(fmt::format("source '{}' has no open split numbered {}", part->name, split));
    call(*chunkers[split], [&](std::unique_ptr<Chunk<Row>> chunk) {
      within_limit([&] { source.read(split, std::move(chunk)); });
    });
  } catch (const BadInput& error) {
    throw BadInput(error.what() + jobs::in_terms_of(file, " (--on-bad skip goes on without such records)"));
  }

  /// A field that none of this subtask's records had may be in another's.
  void check_fields() const try { part->adapter->finish(); } catch (const InvalidPipeline& error) {
    if (is_alone) throw;
    notify(fmt::format("WARNING: in one subtask's share of the input, {}", error.what()));
  }

  template <class Call>
  void within_limit(const Call& call) const try {
    call();
  } catch (const TooManyDrops& error) {
    const std::string message = jobs::explain(error, max_dropped, "nothing more was committed");
    throw Error((is_alone ? "" : "in one subtask's share of the input, ") + jobs::in_terms_of(file, message));
  }

  /// Flink commits the last output once all subtasks have finished, and none of them knows the others'
  /// counts.
  void check_final_drops() const {
    if (!max_dropped) return;
    detail::NamedCounts tally;
    for (auto name = part->counters.begin(); const std::uint64_t count : fragment->counts())
      tally[*name++] = count;
    detail::check_drops_of_steps(detail::summary_of(job_graph->graph(), tally), *max_dropped);
  }

  std::deque<std::string> packets;
  Notify notify = [this](std::string_view notice) {
    // The program has told the user of all that building the job has to say.
    if (job_graph) emit(notice_output, 0, notice);
  };
  std::unique_ptr<JobGraph> job_graph;
  const JobGraph::Part* part = nullptr;
  std::optional<jobs::JobFile> file;
  std::optional<double> max_dropped;
  bool is_alone = false;
  bool reads_several_files = false;

  std::map<std::string, std::size_t> splits;
  /// One for each split that has not ended.
  std::map<std::size_t, std::unique_ptr<Chunker>> chunkers;
  std::unique_ptr<detail::Fragment> fragment;
  bool is_finishing = false;
};

Worker::Worker(std::string_view job, std::size_t fragment, std::size_t subtask,
               std::vector<std::size_t> parallelisms)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  jobs::JobSpec spec = decode_job(job);
  spec.run.engine.on_notice = state.notify;
  state.file = spec.file;
  state.max_dropped = spec.run.max_dropped;
  state.job_graph = std::make_unique<JobGraph>(spec);
  const JobGraph::Part& part = *(state.part = &state.job_graph->parts().at(fragment));
  state.is_alone = parallelisms.at(fragment) == 1;

  for (std::size_t output = part.feeds.size(); const JobGraph::Destination& destination : part.destinations)
    destination.adapter->connect(
        [&state, own = output++](std::string_view body) { state.emit(own, 0, body); });
  const auto send = [&state, &part](std::size_t next, std::size_t key_group, std::string_view body) {
    state.emit(std::ranges::find(part.feeds, next) - part.feeds.begin(), key_group, body);
  };
  detail::FragmentSetup setup{fragment, subtask, std::move(parallelisms), packing_for, send, state.notify};
  setup.closes_early = jobs::is_live(spec) && !spec.run.drain;
  setup.max_dropped = state.max_dropped;
  if (part.adapter == nullptr) {
    state.fragment = detail::make_stage_fragment(state.job_graph->graph(), std::move(setup));
    return;
  }
  const std::vector<std::string>& inputs = spec.sources[part.source].inputs;
  state.reads_several_files = inputs.size() > 1 && !is_kafka_uri(inputs.front());
  state.fragment = detail::make_source_fragment(state.job_graph->graph(), std::move(setup));
}

Worker::~Worker() = default;

std::size_t Worker::open(const std::string& name, std::int32_t partition) {
  State& state = *state_;
  const std::string whole_name = partition < 0 ? name : partition_name(name, partition);
  if (const auto known = state.splits.find(whole_name); known != state.splits.end()) return known->second;
  const auto [split, start] = state.as<detail::SourceFragment>().open(whole_name);
  state.chunkers[split] = state.part->adapter->chunker(name, partition, start, state.notify);
  return state.splits[whole_name] = split;
}

void Worker::read(std::size_t split, std::string_view bytes) {
  state_->cut(split, [&](Chunker& chunker, const Chunker::Take& take) { chunker.read(bytes, take); });
}

void Worker::end(std::size_t split) {
  state_->cut(split, [](Chunker& chunker, const Chunker::Take& take) { chunker.end(take); });
  state_->chunkers.erase(split);
  state_->source_at_work().end(split);
}

void Worker::set_idle(std::optional<std::size_t> split) {
  detail::SourceFragment& source = state_->source_at_work();
  split ? source.set_idle(*split) : source.expect_no_splits();
}

void Worker::tick(Timestamp now) { state_->source_at_work().advance_clock(now); }

void Worker::take(std::string_view packet) {
  const std::string_view body = packet.substr(std::min(packet_header_size, packet.size()));
  state_->within_limit([&] { state_->as<detail::StageFragment>().take(body); });
}

void Worker::finish() {
  if (state_->part->adapter != nullptr && state_->chunkers.empty()) state_->check_fields();
  state_->is_finishing = true;
}

std::optional<std::string> Worker::poll() {
  State& state = *state_;
  if (state.packets.empty()) state.fragment->send();
  while (state.packets.empty() && state.is_finishing) {
    state.within_limit([&] {
      state.is_finishing = !state.fragment->finish();
      if (!state.is_finishing) state.check_final_drops();
    });
    state.fragment->send();
  }
  if (state.packets.empty()) return std::nullopt;
  std::string packet = std::move(state.packets.front());
  state.packets.pop_front();
  return packet;
}

Timestamp Worker::watermark() const { return state_->fragment->watermark(); }
std::vector<std::uint64_t> Worker::counters() const { return state_->fragment->counts(); }
std::vector<std::string> Worker::save() { return state_->fragment->save(); }
void Worker::restore(std::string_view part) { state_->fragment->restore(part); }

}  // namespace tidemark::flink
