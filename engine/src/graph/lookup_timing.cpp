#include "graph/lookup_timing.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

std::set<std::size_t> sources_behind(const Graph& graph, const Wire& wire) {
  std::set<std::size_t> sources;
  for (std::set<std::size_t> open{wire.node}; !open.empty();) {
    const Node& node = *graph.nodes()[open.extract(*open.rbegin()).value()];
    if (node.role() == Role::source) sources.insert(node.index);
    for (const Wire& input : node.inputs) open.insert(input.node);
  }
  return sources;
}

}  // namespace

LookupTiming::LookupTiming(const Graph& graph, Wire record_wire, Wire table_wire)
    : records(record_wire),
      table(table_wire),
      record_sources(sources_behind(graph, records)),
      table_sources(sources_behind(graph, table)),
      graph_(graph),
      is_incremental_(std::ranges::any_of(table_sources, [&](std::size_t source) {
        return dynamic_cast<const SourceNode&>(*graph.nodes()[source]).pauses();
      })) {}

std::optional<std::size_t> LookupTiming::plan(TaskPlan& plan, const std::vector<std::size_t>& after) {
  slots_.resize(plan.slots);
  return plan.add({Task::Kind::ordered, after, [this](Round& round) { run(round); }});
}

void LookupTiming::run(Round& round) {
  const Batch& arrivals = round.batches[records.batch];
  const std::vector<Timestamp>& record_watermarks = round.watermarks[records.watermark];
  const std::vector<Timestamp>& table_watermarks = round.watermarks[table.watermark];
  Slot& slot = slots_[round.slot];
  std::vector<Timestamp>& complete = slot.complete_before;
  std::size_t waiting = waiting_.load(std::memory_order_relaxed);

  progress_.follow(table_watermarks.front());
  complete.assign(1, progress_.complete_before);
  std::size_t next = 0;
  for (std::uint32_t step = 0; step < round.steps(); ++step) {
    for (; next < arrivals.size() && arrivals.moments[next].step() == step; ++next) {
      progress_.see_record(arrivals.times[next]);
      if (arrivals.times[next] >= progress_.complete_before) ++waiting;
    }
    // A flush is not yet a step, and no watermark moves in it.
    if (round.flushing == nullptr) {
      progress_.follow(table_watermarks[step + 1]);
      is_idle_ = is_table_idle(round, step);
      // No timeout has borne out that an incremental table is quiet, so the latest records still wait.
      const Timestamp clock = is_incremental_ ? min_time : round.clocks[step + 1];
      if (is_idle_) progress_.advance_while_idle(record_watermarks[step + 1], clock);
    }
    if (progress_.complete_before > complete.back()) waiting = 0;
    complete.push_back(progress_.complete_before);
  }
  // The last step of such a round is taken again, from where it began.
  if (round.defers_timers) progress_.complete_before = complete[round.steps() - 1];

  slot.elements_before = progress_.elements;
  progress_.elements += round.batches[inputs.front().batch].size();
  slot.progress = progress_;
  waiting_.store(waiting, std::memory_order_relaxed);

  std::vector<Timestamp>& watermarks = round.watermarks[outputs.front().watermark];
  watermarks.resize(complete.size());
  std::ranges::transform(complete, record_watermarks, watermarks.begin(), earlier);
  // To a shard the end of time is the end of all input, and a table may end before the records do.
  for (Timestamp& time : complete) time = earlier(time, end_of_global_window + tick);
}

bool LookupTiming::is_table_idle(const Round& round, std::uint32_t step) const {
  const auto is_idle = [&](std::size_t source) { return round.is_idle_after(source, step); };
  const auto is_idle_or_ended = [&](std::size_t source) {
    return is_idle(source) ||
           round.watermarks[graph_.nodes()[source]->outputs.front().watermark][step + 1] == max_time;
  };
  return std::ranges::any_of(table_sources, is_idle) && std::ranges::all_of(table_sources, is_idle_or_ended);
}

/// A record that is a little ahead of the clock needs the clock to move, even if nothing more is read.
Timestamp LookupTiming::next_clock_timer() const {
  const bool can_pass = !is_incremental_ && progress_.latest_record > min_time &&
                        progress_.latest_record < end_of_global_window;
  return is_idle_ && can_pass && progress_.keeps_records_waiting() ? progress_.latest_record
                                                                   : Timestamp::max();
}

Timeline LookupTiming::timeline(const Round& round, std::span<const Timestamp> watermarks,
                                std::vector<Timestamp>& scratch) const {
  scratch.assign(1, watermarks.front());
  scratch.insert(scratch.end(), watermarks.begin(), watermarks.end() - 1);
  const Slot& slot = slots_[round.slot];
  return {slot.complete_before, scratch, slot.elements_before};
}

}  // namespace tidemark::detail
