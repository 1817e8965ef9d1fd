#include "checkpoint/compatibility.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tidemark::detail {
namespace {

bool feeds(const Graph& graph, const Node& source, const Node& stage) {
  std::set<std::size_t> others;
  for (const auto& node : graph.nodes()) {
    if (node.get() != &source) others.insert(node->index);
  }
  return std::ranges::count(graph.stages_fed_only_by(others), &stage) == 0;
}

/// A trigger that follows its input may give way to another, unless a result that waits for the one would
/// never be fired by the other. None waits for a count of one, and the end of the input fires them all.
bool trigger_may_change(const Definition& was, const Definition& is) {
  return was.contains("choice of trigger") && is.contains("choice of trigger") &&
         (was.at("trigger") == to_string(repeat(after_count(1))) || is.at("trigger") == to_string(Trigger{}));
}

std::string own_differences(const Manifest& manifest, const Node& stage) {
  const SavedStep& saved = manifest.steps.at(stage.name);
  Definition was = saved.definition;
  Definition is = stage.definition;
  if (trigger_may_change(was, is)) was["trigger"] = is["trigger"];
  // A stage that has finished would never compute what is new.
  const Revisable* const revisable = saved.has_record ? revisable_of(stage) : nullptr;
  if (revisable == nullptr) return differences(was, is, "its");
  for (const std::string& part : revisable->revisable_parts()) {
    was.erase(part);
    is.erase(part);
  }
  const std::string found = differences(was, is, "its");
  return found.empty() ? revisable->objection(stored_stages(manifest)) : found;
}

/// What defines a source, such as its event time, gives meaning to the state of each stage that it feeds.
std::string stage_differences(const Graph& graph, const Manifest& manifest, const Node& stage) {
  std::string found = own_differences(manifest, stage);
  for (const auto& [name, saved] : manifest.steps) {
    const Node* source = saved.role == Role::source ? node_named(graph, name) : nullptr;
    if (found.empty() && source != nullptr && feeds(graph, *source, stage))
      found = source_differences(saved, *source, "its input's");
  }
  return found;
}

}  // namespace

const Node* node_named(const Graph& graph, const std::string& name) {
  const auto found =
      std::ranges::find_if(graph.nodes(), [&](const auto& node) { return node->name == name; });
  return found == graph.nodes().end() || name.empty() ? nullptr : found->get();
}

Revisable* revisable_of(const Node& node) {
  const auto* stage = dynamic_cast<const Stage*>(&node);
  return stage == nullptr ? nullptr : stage->revisable;
}

StoredStages stored_stages(const Manifest& manifest) {
  StoredStages stages;
  for (const auto& [name, step] : manifest.steps) {
    if (step.role == Role::stage && step.has_record)
      stages[name] = {step.definition, step.revisions, step.keys > 0};
  }
  return stages;
}

void refuse_step(const std::string& name, const std::string& store_name, const std::string& why) {
  throw StateMismatch(name, fmt::format("step '{}' does not match {}: {}. Undo the change, or reset the step "
                                        "to start it afresh",
                                        name, store_name, why));
}

std::string source_differences(const SavedStep& saved, const Node& source, std::string_view whose) {
  return saved.definition.empty() ? "" : differences(saved.definition, source.definition, whose);
}

std::string objection(const Graph& graph, const Manifest& manifest, const std::string& name) {
  if (!manifest.steps.contains(name)) return "";
  const SavedStep& saved = manifest.steps.at(name);
  const Node* node = node_named(graph, name);
  if (node != nullptr && node->role() == saved.role) {
    if (saved.role == Role::source) return source_differences(saved, *node, "its");
    if (saved.role == Role::stage) return stage_differences(graph, manifest, *node);
    return differences(saved.definition, node->definition, "its");
  }
  if (saved.role == Role::sink && saved.has_record && !manifest.committed)
    return "the job no longer has it, and it may have output to commit, which a run that stops cleanly will "
           "do";
  const bool holds_nothing = saved.role == Role::stateless || saved.role == Role::sink ||
                             (saved.role == Role::stage && saved.bytes == 0);
  return holds_nothing ? "" : "the job no longer has it";
}

std::string differences(const Definition& was, const Definition& is, std::string_view whose) {
  Definition parts = was;
  parts.insert(is.begin(), is.end());
  std::vector<std::string> lines;
  for (const auto& each : parts) {
    const std::string& part = each.first;
    const auto value_in = [&part](const Definition& definition) {
      return definition.contains(part) && !definition.at(part).empty() ? definition.at(part) : "none";
    };
    if (value_in(was) != value_in(is))
      lines.push_back(fmt::format("{} {} was {}, and is now {}", whose, part, value_in(was), value_in(is)));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

std::set<std::string> steps_to_discard(const Graph& graph, const Manifest& manifest,
                                       const std::set<std::string>& resets, const std::string& store_name) {
  std::set<std::string> discarded;
  for (const auto& [name, saved] : manifest.steps) {
    const Node* node = node_named(graph, name);
    const bool is_reset = resets.contains(name);
    if (const std::string why = is_reset ? "" : objection(graph, manifest, name); !why.empty())
      refuse_step(name, store_name, why);
    if (is_reset || node == nullptr || node->role() != saved.role) discarded.insert(name);
  }
  return discarded;
}

}  // namespace tidemark::detail
