#include "tidemark/pipeline.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <mutex>

#include "runtime/coordinator.hpp"

namespace tidemark {
namespace {

constexpr std::size_t default_batch_size = 4096;

/// A container may allow fewer than the machine has.
std::size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : max_threads;
}

std::size_t checked(std::string_view what, std::size_t asked, std::size_t fallback, std::size_t limit) {
  if (asked > limit) throw InvalidPipeline(fmt::format("the {} is {}; give at most {}", what, asked, limit));
  return asked == 0 ? std::min(fallback, limit) : asked;
}

template <class Call>
void for_each_sink(const detail::Graph& graph, const Call& call) {
  for (const detail::Graph::SinkEntry& entry : graph.sinks()) {
    try {
      call(*entry.sink, entry.traits);
    } catch (...) {
      entry.node->throw_failed_unless_error();
    }
  }
}

}  // namespace

struct Pipeline::State {
  std::mutex notice_mutex;
  Notify on_notice;
  detail::Control control;
  detail::Graph graph;  ///< Last, since its sources may use the others until they are gone.

  void notify(std::string_view notice) {
    const std::scoped_lock lock{notice_mutex};
    if (on_notice) on_notice(notice);
  }
};

Pipeline::Pipeline() : state_(std::make_unique<State>()) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

detail::Graph& Pipeline::graph() { return state_->graph; }

RunSummary Pipeline::run(const RunOptions& options) {
  State& state = *state_;
  const detail::RunSettings settings{
      .threads = checked("number of threads", options.threads, usable_cores(), max_threads),
      .batch_size = checked("batch size", options.batch_size, default_batch_size, max_batch_size),
      .pacer = {options.speed, options.rate},
      .notify = [&state](std::string_view notice) { state.notify(notice); },
      .sources_opened =
          [&state] {
            for_each_sink(state.graph, [](SinkBase& sink, const StreamTraits& traits) { sink.open(traits); });
          }};
  // Enough rounds that every worker has one while others wait for a sink or for their turn at a shard.
  const detail::Plan plan = state.graph.plan(settings.threads, settings.threads + 3);
  state.on_notice = options.on_notice;
  state.control.begin_summary(state.graph);
  for (const std::string& notice : state.graph.notices()) state.notify(notice);

  detail::coordinate(state.graph, plan, state.control, settings);

  RunSummary summary = state.control.summary();
  if (options.before_commit) options.before_commit(summary);
  for_each_sink(state.graph, [](SinkBase& sink, const StreamTraits&) { sink.prepare(); });
  for_each_sink(state.graph, [](SinkBase& sink, const StreamTraits&) { sink.commit(); });
  return summary;
}

void Pipeline::stop() { state_->control.request(detail::Control::Request::stop); }
void Pipeline::drain() { state_->control.request(detail::Control::Request::drain); }
RunSummary Pipeline::progress() const { return state_->control.summary(); }
std::vector<SourceStatus> Pipeline::status() const { return state_->control.status(); }

}  // namespace tidemark
