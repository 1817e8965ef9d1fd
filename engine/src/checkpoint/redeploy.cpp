#include "checkpoint/redeploy.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tidemark::detail {
namespace {

const Node* node_named(const Graph& graph, const std::string& name) {
  const auto found =
      std::ranges::find_if(graph.nodes(), [&](const auto& node) { return node->name == name; });
  return found == graph.nodes().end() || name.empty() ? nullptr : found->get();
}

std::string differences(const Definition& was, const Definition& is) {
  Definition parts = was;
  parts.insert(is.begin(), is.end());
  std::vector<std::string> lines;
  for (const auto& each : parts) {
    const std::string& part = each.first;
    const auto value_in = [&part](const Definition& definition) {
      return definition.contains(part) && !definition.at(part).empty() ? definition.at(part) : "none";
    };
    if (value_in(was) != value_in(is))
      lines.push_back(fmt::format("its {} was {}, and is now {}", part, value_in(was), value_in(is)));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

/// Empty if the step's state can be used, or nothing is lost with it.
std::string objection(const SavedStep& saved, const Node* node, bool committed) {
  if (node != nullptr && node->role() == saved.role) return differences(saved.definition, node->definition);
  if (saved.role == Role::sink && saved.has_record && !committed)
    return "the job no longer has it, and it may have output to commit, which a run that stops cleanly will "
           "do";
  const bool holds_nothing = saved.role == Role::stateless || saved.role == Role::sink ||
                             (saved.role == Role::stage && saved.bytes == 0);
  return holds_nothing ? "" : "the job no longer has it";
}

}  // namespace

std::set<std::string> steps_to_discard(const Graph& graph, const Manifest& manifest,
                                       const std::vector<std::string>& resets,
                                       const std::string& store_name) {
  for (const std::string& name : resets) {
    if (manifest.steps.contains(name) || node_named(graph, name) != nullptr) continue;
    std::vector<std::string> names;
    for (const auto& node : graph.nodes()) {
      if (node->role() != Role::stateless) names.push_back('\'' + node->name + '\'');
    }
    throw InvalidPipeline(
        fmt::format("there is no step '{}' to reset; those with state are {}", name, fmt::join(names, ", ")));
  }

  std::set<std::string> discarded;
  for (const auto& [name, saved] : manifest.steps) {
    const Node* node = node_named(graph, name);
    const bool is_reset = std::ranges::count(resets, name) > 0;
    if (const std::string why = is_reset ? "" : objection(saved, node, manifest.committed); !why.empty()) {
      throw StateMismatch(name,
                          fmt::format("step '{}' does not match {}: {}. Undo the change, or reset the step "
                                      "to start it afresh",
                                      name, store_name, why));
    }
    if (is_reset || node == nullptr || node->role() != saved.role) discarded.insert(name);
  }
  return discarded;
}

}  // namespace tidemark::detail
