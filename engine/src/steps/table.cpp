#include <algorithm>
#include <chrono>
#include <set>

#include "graph/graph.hpp"
#include "graph/lookup_timing.hpp"
#include "operators/table_operator.hpp"
#include "steps/nodes.hpp"
#include "tidemark/changes.hpp"

namespace tidemark::detail {
namespace {

Trigger usual_refresh(const Graph& graph, const StreamInfo& changes) {
  if (!changes.endless) return {};
  // The clock stands still between incremental runs, so a delay would leave each run's last changes out.
  const auto is_incremental = [](const std::unique_ptr<Node>& node) {
    const auto* const source = dynamic_cast<const SourceNode*>(node.get());
    return source != nullptr && source->is_incremental();
  };
  return std::ranges::any_of(graph.nodes(), is_incremental) ? repeat(after_count(1)) : live_refresh();
}

/// Whether the table's rows are the records of a lookup, which lets those go in the order of their times.
bool is_sorted_by_time(const Graph& graph, std::size_t table) {
  std::set<std::size_t> fed{table};
  for (const auto& node : graph.nodes()) {
    const auto* const lookup = dynamic_cast<const LookupTiming*>(node.get());
    if (lookup != nullptr && fed.contains(lookup->records.node)) return true;
    const auto is_fed = [&](const Wire& input) { return fed.contains(input.node); };
    if (lookup == nullptr && std::ranges::any_of(node->inputs, is_fed)) fed.insert(node->index);
  }
  return false;
}

}  // namespace

Trigger live_refresh() { return repeat(after_delay(std::chrono::seconds{1})); }

Port add_table(Port changes, KeyEncoder keys, std::shared_ptr<const ChangeAccess> access, ColumnMaker rows) {
  Graph& graph = *changes.graph;
  const StreamInfo input = graph.stream(changes.stream);
  if (input.retracts || !input.strategy.is_global() || !input.windows_assigned) {
    throw InvalidPipeline(
        "a table is made of changes that have no windows and are never retracted; put to_table() before the "
        "windows and groupings");
  }
  Definition definition{{"key", keys.signature}, {"state", "rows of " + access->row_signature()}};
  KeyedStageParts parts{.keys = std::move(keys), .outputs = rows, .passes_elements_on = true};
  parts.make_operator = [access, &graph, index = graph.nodes().size()](ShardContext& shard) {
    return make_table_operator(*access, is_sorted_by_time(graph, index), shard);
  };
  parts.find_broadcasts = [access = std::move(access)](const Batch& batch, std::vector<Broadcast>& found) {
    find_truncations(*access, batch, found);
  };
  Stage& stage = graph.add(make_keyed_stage(std::move(parts)), "table", {input.wire});
  stage.definition = std::move(definition);
  stage.is_table = true;
  return graph.add_stream({.wire = graph.add_output(stage, rows),
                           .timed = input.timed,
                           .batch = input.batch,
                           .endless = input.endless,
                           .retracts = true,
                           .refresh = usual_refresh(graph, input)});
}

Port refreshed_by(Port table, const Trigger& trigger) {
  StreamInfo stream = table.graph->stream(table.stream);
  stream.refresh = trigger;
  return table.graph->add_stream(std::move(stream));
}

bool is_table(Port stream) { return stream.graph->stream(stream.stream).is_table(); }

}  // namespace tidemark::detail
