#include "monitoring/outline.hpp"

#include <algorithm>

namespace tidemark::detail {
namespace {

StepOutline::Kind kind_of(const Graph& graph, const Node& node) {
  if (std::ranges::count(graph.sinks(), &node, &Graph::SinkEntry::node) > 0) return StepOutline::Kind::sink;
  if (node.role() == Role::source) return StepOutline::Kind::source;
  return node.is_stage() ? StepOutline::Kind::stateful : StepOutline::Kind::stateless;
}

std::string reading_of(const SourceNode& source) {
  const TimeRules rules = source.time_rules();
  if (rules.is_batch()) return "batch";
  return rules.delay ? "watermark delay " + to_string(*rules.delay) : "own watermarks";
}

std::vector<std::string> details_of(const Node& node) {
  if (const auto* source = dynamic_cast<const SourceNode*>(&node)) return {reading_of(*source)};
  std::vector<std::string> details;
  const auto add = [&](const Definition& parts, const std::string& part, std::string_view unless = {}) {
    const auto found = parts.find(part);
    if (found != parts.end() && !found->second.empty() && found->second != unless)
      details.push_back(part + ' ' + found->second);
  };
  add(node.described, "key");
  add(node.definition, "window");
  const auto* stage = dynamic_cast<const Stage*>(&node);
  if (stage != nullptr && stage->strategy.lateness > Duration{})
    details.push_back("lateness " + to_string(stage->strategy.lateness));
  add(node.definition, "trigger", "default");
  add(node.definition, "mode");
  add(node.described, "aggregate");
  return details;
}

std::string label_of(const Node& maker, const Wire& wire) {
  if (wire.batch == maker.outputs.front().batch || maker.role() == Role::stateless) return {};
  return maker.is_stage() ? "late" : "bad";
}

/// For each step, `late` or `bad` if all that reaches it is such a stream, and else empty.
std::vector<std::string> side_streams_of(const std::vector<StepOutline>& steps) {
  std::vector<std::string> sides;
  sides.reserve(steps.size());
  for (const StepOutline& step : steps) {
    std::set<std::string> found;
    for (const auto& input : step.inputs) found.insert(input.label.empty() ? sides[input.step] : input.label);
    sides.push_back(found.size() == 1 && step.kind != StepOutline::Kind::stateful ? *found.begin() : "");
  }
  return sides;
}

/// Adds a detail to each sink of late or bad records. Checkpoints fix a name such as `write 2`, which does
/// not say what the sink is for. Nor does its own edge, if steps lie between it and the stream.
void explain_side_sinks(std::vector<StepOutline>& steps) {
  const std::vector<std::string> sides = side_streams_of(steps);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].kind == StepOutline::Kind::sink && !sides[i].empty() &&
        steps[i].inputs.front().label.empty())
      steps[i].details.push_back("output of the " + sides[i] + " records");
  }
}

void fuse(std::vector<StepOutline>& steps) {
  std::vector<std::size_t> readers(steps.size());
  for (const StepOutline& step : steps) {
    for (const auto& input : step.inputs) readers[input.step] += input.label.empty() ? 1 : 0;
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& inputs = steps[i].inputs;
    const bool follows_on = steps[i].kind == StepOutline::Kind::stateless && inputs.size() == 1 &&
                            inputs.front().label.empty() && readers[inputs.front().step] == 1;
    steps[i].fused_into = follows_on ? steps[inputs.front().step].fused_into : i;
  }
}

}  // namespace

std::set<std::string> unlisted_steps(const Graph& graph) {
  const auto& nodes = graph.nodes();
  std::vector<bool> is_read(nodes.size());
  std::vector<bool> is_needed(nodes.size());  // A node is needed if a step that is listed reads it.
  std::set<std::string> names;
  for (std::size_t left = nodes.size(); left > 0; --left) {
    const Node& node = *nodes[left - 1];
    const bool is_plain = node.role() == Role::stateless && !node.rejects;
    const bool is_unlisted = node.is_unlisted || (is_plain && is_read[node.index] && !is_needed[node.index]);
    if (is_unlisted) names.insert(node.name);
    for (const Wire& input : node.inputs) {
      is_read[input.node] = true;
      if (!is_unlisted) is_needed[input.node] = true;
    }
  }
  return names;
}

Outline outline_of(const Graph& graph) {
  const std::set<std::string> unlisted = unlisted_steps(graph);
  Outline outline;
  // What each node is shown as. A hidden node stands for its input.
  std::vector<StepOutline::Input> shown_as;
  for (const auto& node : graph.nodes()) {
    std::vector<StepOutline::Input> inputs;
    for (const Wire& wire : node->inputs) {
      StepOutline::Input& input = inputs.emplace_back(shown_as[wire.node]);
      input.label += label_of(*graph.nodes()[wire.node], wire);
    }
    const bool is_hidden = node->name.empty() || unlisted.contains(node->name);
    shown_as.push_back(is_hidden ? inputs.front() : StepOutline::Input{outline.steps.size()});
    if (!is_hidden)
      outline.steps.push_back({node->name, kind_of(graph, *node), std::move(inputs), details_of(*node)});
  }
  explain_side_sinks(outline.steps);
  fuse(outline.steps);
  return outline;
}

}  // namespace tidemark::detail
