#include "checkpoint/dry_run.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <system_error>

#include "checkpoint/restore_plan.hpp"
#include "storage/directory.hpp"
#include "tidemark/detail/capabilities.hpp"
#include "tidemark/testing/state.hpp"

namespace tidemark::detail {
namespace {

/// What a run would do with a step's state. The text is empty for a step that has nothing to keep.
std::string fate_of(const Node& node, const Checkpointer& checkpointer) {
  const auto saved = checkpointer.last().steps.find(node.name);
  const bool is_kept = saved != checkpointer.last().steps.end();
  if (const auto* source = dynamic_cast<const SourceNode*>(&node)) {
    const std::optional<SavedSource> place = checkpointer.saved(*source);
    if (!place) return "starts at the beginning of its input";
    return place->finished ? "has finished"
                           : "keeps its place in " + number_of(place->splits.size(), "input");
  }
  if (node.is_stage()) {
    if (!is_kept) return "starts empty";
    return saved->second.has_record ? "keeps the state of " + number_of(saved->second.keys, "key")
                                    : "has finished";
  }
  if (node.role() != Role::sink) return "";
  if (!is_kept) return "starts as a new output";
  return saved->second.has_record ? "goes on with its output" : "";
}

void dry_run_sink(const Graph::SinkEntry& entry, const DryRun& context, const Notify& notify) try {
  const Recovery& recovery = context.recovery;
  if (auto* sink = dynamic_cast<DryRunSink*>(entry.sink)) {
    sink->dry_run(context);
  } else if (recovery.prepared && !recovery.committed) {
    notify(fmt::format("step '{}' may have output to commit, and only a run can tell whether it can",
                       recovery.step));
  }
} catch (const InvalidPipeline&) {
  throw;
} catch (const Error& error) {
  // A job that has never run may well be checked where its servers cannot be reached.
  if (context.recovery.checkpoint > 0) throw;
  notify(fmt::format("step '{}' was not checked: {}", context.recovery.step, error.what()));
}

}  // namespace

std::shared_ptr<Store> store_for_dry_run(const StateOptions& options) try {
  if (options.store) return options.store;
  std::error_code error;
  if (!options.directory.empty() && !std::filesystem::exists(options.directory, error) && !error)
    return testing::state_in_memory().store;
  return open_state_directory(options.directory, StoreAccess::read);
} catch (const NoState&) {
  return testing::state_in_memory().store;
}

std::vector<std::string> forecast(const Graph& graph, const Checkpointer& checkpointer) {
  const Manifest& last = checkpointer.last();
  if (last.number == 0) return {};
  std::vector<std::string> lines{fmt::format("a run would go on from checkpoint {} of {}, taken at {}",
                                             last.number, checkpointer.store().name(),
                                             to_string(last.taken_at))};
  for (const auto& node : graph.nodes()) {
    if (const std::string fate = node->name.empty() ? "" : fate_of(*node, checkpointer); !fate.empty())
      lines.push_back(fmt::format("step '{}' {}", node->name, fate));
  }
  // A run tells of a reset once it has happened.
  for (const std::string& notice : checkpointer.notices())
    lines.push_back(notice.starts_with("reset ") ? "a run would " + notice : notice);
  if (checkpointer.has_nothing_to_do()) lines.emplace_back("the job has finished, so a run would do nothing");
  return lines;
}

void dry_run_sinks(const Graph& graph, const Checkpointer& checkpointer, const Notify& notify) {
  for (const Graph::SinkEntry& entry : graph.sinks()) {
    DryRun context{checkpointer.recovery_of(*entry.node), entry.traits};
    const std::string& directory = context.recovery.directory;
    context.is_in_use = context.recovery.checkpoint > 0 && !directory.empty() && is_state_in_use(directory);
    context.recovery.committed = context.recovery.committed && !context.is_in_use;
    try {
      dry_run_sink(entry, context, notify);
    } catch (...) {
      entry.node->throw_failed_unless_error();
    }
  }
}

}  // namespace tidemark::detail
