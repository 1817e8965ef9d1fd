#include "tidemark/detail/lookup.hpp"

#include <fmt/core.h>

#include "graph/lookup_timing.hpp"
#include "operators/lookup_operator.hpp"
#include "steps/downstream.hpp"
#include "steps/nodes.hpp"

// A lookup is three nodes: the union of its table and its records, their timing, and a keyed stage.

namespace tidemark::detail {
namespace {

void check_lookup_side(const StreamInfo& side, std::string_view what) {
  if (side.panes && side.strategy.is_global() && side.strategy.timestamp == PaneTime::end) {
    throw InvalidPipeline(
        fmt::format("a lookup goes by event time, and its {} results of the global window, whose time is the "
                    "end of time; give the stage before it a window, or the timestamp `latest`",
                    what));
  }
  if (side.has_late_gaps) {
    throw InvalidPipeline(
        "a lookup cannot take the empty windows of a stream, since they are known only from a later record; "
        "ask for them in the last step, or read the input as a batch");
  }
}

void check_lookup(const StreamInfo& records, const StreamInfo& table) {
  check_lookup_side(records, "records are");
  check_lookup_side(table, "table is");
  if (!records.timed && table.timed) {
    throw InvalidPipeline(
        "a lookup finds the row that was valid at a record's event time, and these records have none; say "
        "which field of their source has it");
  }
  // Each such pane would have to be remembered with its row, and nothing tells when it can be retracted no
  // more.
  if (records.retracts && records.panes && !records.strategy.is_global()) {
    throw InvalidPipeline(
        "a lookup in a stream cannot take the retracting panes of windows; look up the records before they "
        "are aggregated, or let the windows fire once");
  }
}

}  // namespace

Port add_lookup(Port records, Port table, KeyEncoder keys, LookupCodec codec) {
  if (records.graph != table.graph)
    throw InvalidPipeline("these streams belong to two pipelines; build both in one");
  Graph& graph = *records.graph;
  StreamInfo stream = graph.stream(records.stream);
  const StreamInfo rows = graph.stream(table.stream);
  check_lookup(stream, rows);

  // The table is first, so that a change goes before a record that comes with it.
  const Wire both = graph.add_output(graph.add(make_flatten_node(), "flatten", {rows.wire, stream.wire}),
                                     graph.column_of(stream.wire));
  LookupTiming& timing =
      graph.add(std::make_unique<LookupTiming>(graph, stream.wire, rows.wire), nullptr, {both});
  const Wire timed{timing.index, both.batch, graph.add_output(timing, graph.column_of(both)).watermark};

  // A window's row is retracted only for another of that window, and gives way to the next window's.
  const LookupRules rules{.codec = std::move(codec),
                          .table = {.replaces = !rows.retracts || (rows.panes && !rows.strategy.is_global()),
                                    .retracts = rows.retracts},
                          .records_retract = stream.retracts};
  const auto make_operator = [&graph, index = graph.nodes().size(), rules](ShardContext& shard) {
    // Only now is it known which windows follow. A record that they would count must find its row.
    LookupRules whole = rules;
    Duration& lateness = dynamic_cast<Stage&>(*graph.nodes()[index]).strategy.lateness;
    whole.lateness = lateness = std::max(lateness, Downstream{graph, index}.furthest_behind());
    return make_lookup_operator(std::move(whole), shard);
  };
  Definition definition{{"key", keys.signature},
                        {"state", rules.codec.signature},
                        {"input", stream.retracts ? "with retractions" : "without retractions"},
                        {"table's input", rows.retracts ? "with retractions" : "without retractions"}};
  Stage& stage =
      graph.add(make_keyed_stage({std::move(keys), make_operator, rules.codec.outputs}), "lookup", {timed});
  stage.definition = std::move(definition);
  stage.strategy.lateness = stream.strategy.lateness;
  stage.lookup = &timing;

  stream.wire = graph.add_output(stage, rules.codec.outputs);
  stream.batch = stream.batch && rows.batch;
  stream.endless = stream.endless || rows.endless;
  return graph.add_stream(std::move(stream));
}

}  // namespace tidemark::detail
