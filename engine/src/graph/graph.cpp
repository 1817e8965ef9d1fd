#include "graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::detail {

void Graph::adopt(std::unique_ptr<Node> node, const char* kind, std::vector<Wire> inputs) {
  check_not_started();
  if (kind != nullptr) {
    node->name = kind;
    for (int number = 2; !names_.insert(node->name).second; ++number)
      node->name = fmt::format("{} {}", kind, number);
  }
  node->index = nodes_.size();
  node->inputs = std::move(inputs);
  nodes_.push_back(std::move(node));
}

Wire Graph::add_output(Node& node, ColumnMaker column, std::optional<std::size_t> watermark) {
  check_not_started();
  columns_.push_back(column);
  return node.outputs.emplace_back(node.index, columns_.size() - 1,
                                   watermark ? *watermark : watermark_count_++);
}

Port Graph::add_stream(StreamInfo stream) {
  streams_.push_back(std::move(stream));
  return {this, streams_.size() - 1};
}

void Graph::add_sink(SinkBase& sink, const Node& node, const StreamTraits& traits) {
  sinks_.push_back({&sink, &node, traits});
}

void Graph::remember(Remembered value) {
  check_not_started();
  if (std::ranges::count(remembered_, value.name, &Remembered::name) > 0)
    throw InvalidPipeline(
        fmt::format("'{}' is remembered twice; give each value a name of its own", value.name));
  remembered_.push_back(std::move(value));
}

void Graph::rename(Node& node, std::string name) {
  check_not_started();
  if (name == node.name) return;
  if (name.empty() || !names_.insert(name).second) {
    throw InvalidPipeline(
        fmt::format("step '{}' cannot be named '{}'; give each step a name of its own", node.name, name));
  }
  names_.erase(std::exchange(node.name, std::move(name)));
}

void Graph::check_not_started() const {
  if (started_) throw InvalidPipeline("this pipeline has been run, and runs only once; build a new one");
}

void Graph::mark_read_watermarks() {
  std::vector<bool> read(watermark_count_);
  for (std::size_t left = nodes_.size(); left > 0; --left) {
    Node& node = *nodes_[left - 1];
    node.watermark_is_read = !node.outputs.empty() && read[node.outputs.front().watermark];
    if (!node.reads_watermarks() && !node.watermark_is_read) continue;
    for (const Wire& input : node.inputs) read[input.watermark] = true;
  }
}

TaskPlan Graph::plan(std::size_t shards, std::size_t slots, std::size_t batch_size) {
  check_not_started();
  started_ = true;
  mark_read_watermarks();

  TaskPlan plan{shards, slots, batch_size};
  std::vector<std::optional<std::size_t>> last_tasks;
  for (const auto& node : nodes_) {
    std::vector<std::size_t> after;
    for (const Wire& input : node->inputs) {
      if (const auto task = last_tasks[input.node]) after.push_back(*task);
    }
    std::size_t task = plan.tasks.size();
    last_tasks.push_back(node->plan(plan, after));
    for (; task < plan.tasks.size(); ++task) node->tasks.push_back(task);
  }
  return plan;
}

std::unique_ptr<Round> Graph::make_round(std::size_t slot) const {
  auto round = std::make_unique<Round>();
  round->slot = slot;
  round->watermarks.resize(watermark_count_);
  round->counts.resize(nodes_.size());
  round->reports.resize(nodes_.size());
  round->assemblers.resize(nodes_.size());
  round->events.resize(nodes_.size());
  for (const ColumnMaker column : columns_) round->batches.emplace_back().own = column();
  return round;
}

std::vector<const Node*> Graph::stages_fed_only_by(const std::set<std::size_t>& ended) const {
  std::vector<const Node*> stages;
  std::vector<bool> dry;
  for (const auto& node : nodes_) {
    dry.push_back(node->inputs.empty() ? ended.contains(node->index)
                                       : std::ranges::all_of(node->inputs, [&](const Wire& input) -> bool {
                                           return dry[input.node];
                                         }));
    if (dry.back() && node->is_stage()) stages.push_back(node.get());
  }
  return stages;
}

void Graph::share_memory(std::size_t memory, const ScratchSpace& space) const {
  std::vector<KeyedState*> stages;
  for (const auto& node : nodes_) {
    const auto* stage = dynamic_cast<const Stage*>(node.get());
    if (stage != nullptr && stage->keyed_state() != nullptr) stages.push_back(stage->keyed_state());
  }
  for (KeyedState* stage : stages) stage->spill_beyond(memory / stages.size(), space);
}

bool Graph::is_live() const {
  return std::ranges::any_of(nodes_, [](const auto& node) {
    const auto* source = dynamic_cast<const SourceNode*>(node.get());
    return source != nullptr && source->is_live();
  });
}

}  // namespace tidemark::detail
