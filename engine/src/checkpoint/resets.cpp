#include "checkpoint/resets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checkpoint/compatibility.hpp"

namespace tidemark::detail {
namespace {

[[noreturn]] void refuse_unknown_step(const Graph& graph, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& node : graph.nodes()) {
    if (node->role() != Role::stateless) names.push_back('\'' + node->name + '\'');
  }
  throw InvalidPipeline(
      fmt::format("there is no step '{}' to reset; those with state are {}", name, fmt::join(names, ", ")));
}

}  // namespace

Resets resets_to_make(const Graph& graph, const Manifest& manifest, const History& history,
                      const std::vector<std::string>& requests) {
  const auto is_step = [&](const std::string& name) {
    return manifest.steps.contains(name) || node_named(graph, name) != nullptr;
  };
  const auto step_of = [&](const std::string& request) {
    return is_step(request) ? request : request.substr(0, request.rfind('@'));
  };

  Resets resets;
  for (const auto& [request, checkpoint] : history.resets) {
    if (step_of(request) != request) resets.done[request] = checkpoint;
  }
  for (const std::string& request : requests) {
    const std::string step = step_of(request);
    const auto earlier = history.resets.find(request);
    if (earlier == history.resets.end() || (step == request && !objection(graph, manifest, step).empty())) {
      if (!is_step(step)) refuse_unknown_step(graph, step);
      resets.steps.insert(step);
      resets.done[request] = manifest.number + 1;
      continue;
    }
    resets.done.insert(*earlier);
    resets.notices.push_back(
        fmt::format("step '{0}' was reset at checkpoint {1}, and now goes on; to reset it again, add a new "
                    "label to its name, as in '{0}@{2}'",
                    step, earlier->second, manifest.number + 1));
  }
  return resets;
}

}  // namespace tidemark::detail
