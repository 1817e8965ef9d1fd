#include "monitoring/listeners.hpp"

#include <map>

#include "graph/graph.hpp"
#include "monitoring/tracer.hpp"
#include "tidemark/detail/step_log.hpp"
#include "tidemark/sighting.hpp"

namespace tidemark::detail {
namespace {

void show_records(const Round& round, const Node& source, const std::function<void(const Sighting&)>& see) {
  const Wire& wire = source.outputs.front();
  const Timeline timeline = round.timeline(wire.watermark);
  std::string split;
  std::uint32_t same_split_until = 0;
  const Batch& records = round.batches[wire.batch];
  for (std::size_t i = 0; i < records.size(); ++i) {
    const std::uint32_t item = records.items[i];
    const ItemOrigin origin = round.tracker.origin(item);
    if (item >= same_split_until) {
      split = origin.place().split;
      const ItemTracker::Range& range = round.tracker.range_of(item);
      same_split_until = range.first_item + range.count;
    }
    see({source.name, split, records.times[i], timeline.watermark_for_inputs(records.moments[i]),
         origin.chunk, origin.item});
  }
}

/// Shows a source's steps to the function that was given to `log_steps`.
class StepLogNode final : public Node {
 public:
  explicit StepLogNode(std::function<void(const StepLog&)> read) : read_(std::move(read)) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    return plan.add({Task::Kind::ordered, after, [this](Round& round) { log(round); }});
  }

 private:
  void log(const Round& round) const {
    // A flush is part of the step that ends its sources, which comes in a later round.
    if (round.flushing != nullptr || round.repeats_step) return;
    const Wire& source = inputs.front();
    read_({round.first_step, round.clocks, round.watermarks[source.watermark], round.batches[source.batch]});
  }

  std::function<void(const StepLog&)> read_;
};

}  // namespace

void plan_trace(const Trace& trace, const Graph& graph, TaskPlan& plan) {
  std::vector<Tracer*> tracers;
  for (const auto& node : graph.nodes()) {
    auto* stage = dynamic_cast<Stage*>(node.get());
    if (stage == nullptr || stage->keyed_state() == nullptr) continue;
    stage->tracer = std::make_shared<Tracer>(trace, *stage, plan.slots);
    tracers.push_back(stage->tracer.get());
  }
  plan.add_last([&trace, tracers](const Round& round) {
    std::multimap<Moment, TraceEvent> in_order;
    for (Tracer* tracer : tracers) {
      for (auto& event : std::exchange(tracer->events(round), {})) in_order.insert(std::move(event));
    }
    for (const auto& [moment, event] : in_order) trace.on_event(event);
  });
}

void plan_sightings(const std::function<void(const Sighting&)>& on_record, const Graph& graph,
                    TaskPlan& plan) {
  plan.add_last([&on_record, &graph](const Round& round) {
    for (const auto& node : graph.nodes()) {
      if (node->role() == Role::source) show_records(round, *node, on_record);
    }
  });
}

void log_steps(Port source, std::function<void(const StepLog&)> read) {
  Graph& graph = *source.graph;
  graph.add(std::make_unique<StepLogNode>(std::move(read)), nullptr, {graph.stream(source.stream).wire});
}

}  // namespace tidemark::detail
