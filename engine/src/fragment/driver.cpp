#include "fragment/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "checkpoint/compatibility.hpp"
#include "fragment/subgraph.hpp"

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {
namespace {

/// The version of stored parts, and of the keys in them. A change to either needs a new version, and a
/// migration.
constexpr std::uint64_t part_format = 1;

void check_place(const FragmentSetup& setup, std::size_t fragments) {
  const auto is_possible = [](std::size_t copies) { return copies >= 1 && copies <= key_groups; };
  if (setup.copies.size() == fragments && std::ranges::all_of(setup.copies, is_possible) &&
      setup.fragment < fragments && setup.copy < setup.copies[setup.fragment]) {
    return;
  }
  throw InvalidPipeline(
      fmt::format("there is no copy {} of fragment {}; this job has {} fragments, each with 1 to {} copies",
                  setup.copy, setup.fragment, fragments, key_groups));
}

}  // namespace

FragmentDriver::FragmentDriver(Graph& graph, FragmentSetup setup, const Clock& clock)
    : graph_(graph),
      setup_(std::move(setup)),
      clock_(clock),
      subgraphs_(cut(graph)),
      plan_(graph.plan(1, 1, steps_per_round)),
      round_(graph.make_round(0)) {
  check_place(setup_, subgraphs_.size());
  counters_ = counters_of(subgraph());
  earlier_.resize(counters_.size());
  control_.begin_summary(graph, {});
  if (graph.is_live()) guard_.emplace(graph, setup_.max_dropped, setup_.notify, clock);
  find_foreign_watermarks();
  for (const std::size_t next : subgraph().feeds)
    senders_.emplace_back(graph, downcast<const Stage>(*subgraphs_[next].head), next, setup_);
  for (const Graph::SinkEntry& entry : graph.sinks()) {
    if (std::ranges::count(subgraph().followers, entry.node) > 0) entry.sink->open(entry.traits);
  }
}

void FragmentDriver::find_foreign_watermarks() {
  std::set<std::size_t> known;
  for (const Wire& wire : subgraph().head->inputs) known.insert(wire.watermark);
  for (const Wire& wire : subgraph().head->outputs) known.insert(wire.watermark);
  for (const Node* node : subgraph().followers) {
    for (const Wire& wire : node->inputs) {
      if (known.insert(wire.watermark).second) foreign_watermarks_.push_back(wire.watermark);
    }
    for (const Wire& wire : node->outputs) known.insert(wire.watermark);
  }
}

void FragmentDriver::run() {
  Round& round = *round_;
  run_tasks(*subgraph().head);
  // A union may read a stage's input beside its output. That input is the business of the fragment before.
  for (const Wire& input : subgraph().head->inputs) round.batches[input.batch].clear_stamps();
  for (const std::size_t watermark : foreign_watermarks_)
    round.watermarks[watermark].assign(round.clocks.size(), max_time);
  for (const Node* node : subgraph().followers) run_tasks(*node);
  if (guard_) guard_->review(round);

  settled_.assign(senders_.empty() ? 0 : round.tracker.size(), false);
  for (std::uint32_t item = 0; item < settled_.size(); ++item) settled_[item] = round.tracker.has_fate(item);
  for (PacketSender& sender : senders_) sender.take(round, settled_);
  control_.retire(round, true);
}

void FragmentDriver::run_tasks(const Node& node) try {
  for (const std::size_t task : node.tasks) plan_.tasks[task].run(*round_);
} catch (const TaskFailure& failure) {
  std::rethrow_exception(failure.error);
}

void FragmentDriver::send(Activity activity) {
  for (PacketSender& sender : senders_) sender.send(activity);
}

std::vector<std::uint64_t> FragmentDriver::counts() const {
  std::vector<std::uint64_t> counts = counts_of(subgraph(), control_.summary());
  std::ranges::transform(counts, earlier_, counts.begin(), std::plus{});
  return counts;
}

void FragmentDriver::add_earlier(const NamedCounts& counts) {
  if (guard_ && !counts.empty()) guard_->add_earlier(summary_of(graph_, counts));
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    const auto saved = counts.find(counters_[i] == "read_earlier" ? "read" : counters_[i]);
    if (saved != counts.end()) earlier_[i] += saved->second;
  }
}

Encoder FragmentDriver::begin_part(bool with_counts) const {
  NamedCounts named;
  if (with_counts) {
    for (auto name = counters_.begin(); const std::uint64_t count : counts()) {
      if (count > 0) named[*name] = count;
      ++name;
    }
  }
  Encoder out;
  out.put_count(part_format);
  encode(subgraph().head->definition, out);
  encode(named, out);
  return out;
}

FragmentDriver::Part FragmentDriver::open_part(std::string_view stored) const {
  const Node& head = *subgraph().head;
  const std::string whose = fmt::format("the saved state of step '{}'", head.name);
  Decoder in{verify_checksum(stored, (whose + " is damaged; go on from another checkpoint").c_str())};
  if (const std::uint64_t format = in.get_count(); format != part_format) {
    throw Error(fmt::format("{} has format {}, and this version of Tidemark reads {}; use a newer one", whose,
                            format, part_format));
  }
  if (const std::string why = differences(decode<Definition>(in), head.definition, "its"); !why.empty()) {
    throw StateMismatch(head.name,
                        fmt::format("step '{}' does not match its saved state: {}. Undo the change, or start "
                                    "the job with new state",
                                    head.name, why));
  }
  return {decode<NamedCounts>(in), in};
}

}  // namespace tidemark::detail
