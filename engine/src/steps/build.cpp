#include <fmt/core.h>

#include <array>
#include <utility>

#include "graph/graph.hpp"
#include "grouping/grouping.hpp"
#include "operators/stateful_operator.hpp"
#include "steps/nodes.hpp"
#include "tidemark/detail/drops.hpp"
#include "time/skew.hpp"
#include "windowing/window_kinds.hpp"

// How each kind of step joins the graph: what it refuses, and what its output inherits.

namespace tidemark::detail {
namespace {

StreamInfo info(Port port) { return port.graph->stream(port.stream); }

Node& node_behind(Port port) { return *port.graph->nodes()[info(port).wire.node]; }

/// The node that the user sees as the step that made a stream.
Node& maker_of(Port port) {
  Node& last = node_behind(port);
  return last.completes_input ? *port.graph->nodes()[last.inputs.front().node] : last;
}

/// Whether a source of the stream is one whose records must not wait for more, or a recording of one.
bool has_live_source(const Graph& graph, const Wire& stream) {
  std::vector<bool> is_live;
  for (const auto& node : graph.nodes()) {
    const auto* source = dynamic_cast<const SourceNode*>(node.get());
    is_live.push_back(source != nullptr
                          ? source->is_live() || source->is_incremental() || source->traits.replays
                          : std::ranges::any_of(node->inputs, [&](const Wire& input) -> bool {
                              return is_live[input.node];
                            }));
  }
  return is_live[stream.node];
}

/// Marks the output of a step that may set times as timed, unless it is endless: it then has no watermark to
/// close windows by.
void allow_new_times(StreamInfo& stream, const Skew& skew) {
  check_skew(skew);
  stream.timed = stream.timed || !stream.endless;
}

void check_same_pipeline(Port a, Port b) {
  if (a.graph != b.graph) throw InvalidPipeline("these streams belong to two pipelines; build both in one");
}

void refuse_retractions(const StreamInfo& input, std::string_view step) {
  if (!input.retracts) return;
  if (input.is_table()) {
    throw InvalidPipeline(fmt::format(
        "{} cannot take a table, whose rows are retracted as they change; a table can feed sinks, stateless "
        "steps, lookups, and combiners that accumulate or retract",
        step));
  }
  throw InvalidPipeline(
      fmt::format("{} cannot take retractions; they can feed sinks, stateless steps, and combiners in "
                  "windows that do not "
                  "merge. Use another mode in the stage before it",
                  step));
}

void refuse_repeats(const StreamInfo& input, std::string_view step, bool takes_retractions) {
  if (!input.bars_state) return;
  throw InvalidPipeline(fmt::format(
      "{} cannot take accumulating panes, since what a window fires again would be counted twice; {}", step,
      takes_retractions ? "use the retracting mode in the stage before it"
                        : "it cannot take retracting ones either, so use the discarding mode in the stage "
                          "before it, or let that fire once"));
}

void refuse_late_gaps(const StreamInfo& input) {
  if (!input.has_late_gaps) return;
  throw InvalidPipeline(
      "a step that keeps state cannot take the empty windows of a stream, since they are known only from a "
      "later "
      "record, and would be late; ask for them in the last step, or read the input as a batch");
}

/// Returns the same stream, with its windows in its stamps.
Port with_windows_assigned(Port port) {
  if (info(port).windows_assigned) return port;
  const auto assign = [windows = info(port).strategy.windows](BatchCursor& cursor) {
    std::vector<Window> assigned;
    for (; !cursor.done(); cursor.next()) {
      assign_checked(*windows, cursor.input().times[cursor.element()], assigned);
      for (const Window& window : assigned) cursor.forward_in(0, window);
    }
  };
  StreamInfo stream = info(port);
  Node& node = port.graph->add(make_transform_node(assign), nullptr, {stream.wire});
  stream.wire = port.graph->add_output(node, port.graph->column_of(stream.wire), stream.wire.watermark);
  stream.windows_assigned = true;
  return port.graph->add_stream(std::move(stream));
}

void inherit_sources(StreamInfo& stream, const StreamInfo& other) {
  stream.batch = stream.batch && other.batch;
  stream.endless = stream.endless || other.endless;
}

/// What a grouping's state means. Checkpoints store these words. Lateness is left out, as it can change
/// without harm.
Definition definition_of(const Grouping& grouping, const KeyEncoder& keys, bool takes_retractions) {
  constexpr std::array modes{"discarding", "accumulating", "retracting"};
  constexpr std::array timestamps{"end", "earliest", "latest"};
  const WindowingStrategy& strategy = grouping.strategy;
  return {{"key", keys.signature},
          {"window", strategy.windows->describe()},
          {"trigger", to_string(strategy.trigger)},
          {"mode", strategy.mode ? modes.at(static_cast<std::size_t>(*strategy.mode)) : ""},
          {"timestamp", timestamps.at(static_cast<std::size_t>(strategy.timestamp))},
          {"aggregate", grouping.aggregator->storage().signature},
          {"input", takes_retractions ? "with retractions" : "without retractions"},
          {"layout", is_sliced(grouping) ? "slices" : "windows"},
          {"filling", grouping.gaps == Gaps::filled ? "empty windows" : ""}};
}

std::string unstorable_part(const Grouping& grouping) {
  const Aggregator::Storage storage = grouping.aggregator->storage();
  if (!storage.accumulators) return "its accumulator";
  return grouping.strategy.mode == Mode::retracting && !storage.results ? "its result" : "";
}

void check_policy(const Reader& reader) {
  const ReadPolicy& policy = reader.policy();
  for (const auto& [what, value] : {std::pair{"watermark delay", policy.watermark_delay},
                                    {"max-future", policy.max_future},
                                    {"idle timeout", policy.idle_timeout}}) {
    if (value && (*value < Duration{} || *value > max_duration)) {
      throw InvalidPipeline(
          fmt::format("the {} is {}; give 0s or more, and under 292,000 years", what, to_string(*value)));
    }
  }
  const Window& range = policy.time_range;
  if (range.start >= range.end || range.start < Window{}.start || range.end > Window{}.end) {
    throw InvalidPipeline(
        fmt::format("the time range {} is empty or passes the ends of time; give the earlier time first",
                    to_string(range)));
  }
  if (!reader.has_event_time() && (policy.watermark_delay || !range.is_global())) {
    throw InvalidPipeline("a watermark delay or a time range needs event times; say which field has them");
  }
}

void check_incremental(const SourceNode& source) {
  if (source.traits.endless)
    throw InvalidPipeline(
        "an incremental run reads files, or a topic up to its latest offsets; give it one of those");
  if (source.reader->has_event_time() && source.time_rules().is_batch()) {
    throw InvalidPipeline(
        "in incremental runs only the watermark closes windows; give a watermark delay that covers how far "
        "out "
        "of order the records are");
  }
}

}  // namespace

Windowing windowing_of(Port stream) {
  const StreamInfo& known = stream.graph->stream(stream.stream);
  const WindowingStrategy strategy = known.grouping_strategy();
  return {.traits = {.windowed = !strategy.is_global(),
                     .panes = known.panes,
                     .retracts = known.retracts,
                     .endless = known.endless,
                     .in_parts = known.in_parts,
                     .updates = known.repeats_data,
                     .merges = known.merges_repeats,
                     .zone = strategy.windows->zone(),
                     .windows = strategy.windows.get(),
                     .lateness = strategy.lateness},
          .has_sessions = strategy.windows->merges(),
          .can_fire_twice = strategy.can_fire_twice(known.batch),
          .mode = strategy.mode};
}

Port add_source(Graph& graph, std::unique_ptr<Reader> reader, ColumnMaker records) {
  check_policy(*reader);
  SourceNode& node = graph.add(std::make_unique<SourceNode>(std::move(reader)), "read", {});
  if (node.is_incremental()) check_incremental(node);
  StreamInfo stream{.timed = node.reader->has_event_time(),
                    .batch = node.time_rules().is_batch(),
                    .endless = node.traits.endless || node.is_incremental()};
  stream.wire = graph.add_output(node, records);
  graph.add_output(node, make_column<BadRecord>, stream.wire.watermark);
  return graph.add_stream(std::move(stream));
}

Port bad_records_of(Port source) {
  auto& node = dynamic_cast<SourceNode&>(maker_of(source));
  node.keeps_bad = true;
  StreamInfo stream{.wire = node.outputs[1]};
  inherit_sources(stream, info(source));
  return source.graph->add_stream(std::move(stream));
}

void add_journal(Port source, std::unique_ptr<Journal> journal, const std::string& name) {
  auto& node = dynamic_cast<SourceNode&>(maker_of(source));
  if (std::exchange(node.has_journal, true)) {
    throw InvalidPipeline(
        fmt::format("source '{}' is recorded twice; keep one recording, and copy it", node.name));
  }
  SinkBase& sink = *journal;
  Node& added = source.graph->add(make_journal_node(std::move(journal)), "record", {node.outputs.front()});
  if (!name.empty()) source.graph->rename(added, name);
  source.graph->add_sink(sink, added, {});
}

Port add_transform(Port input, const char* kind, Sees sees, std::span<const ColumnMaker> outputs,
                   Transform transform) {
  StreamInfo stream = info(sees == Sees::windows ? with_windows_assigned(input) : input);
  Graph& graph = *input.graph;
  Node& node = graph.add(make_transform_node(std::move(transform)), kind, {stream.wire});
  std::vector<Port> ports;
  for (const ColumnMaker column : outputs) {
    stream.wire = graph.add_output(node, column, stream.wire.watermark);
    ports.push_back(graph.add_stream(stream));
  }
  return ports.front();
}

Port add_times(Port input, NewTimes times_of, const Skew& skew) {
  if (info(input).is_table()) {
    throw InvalidPipeline(
        "with_time() cannot take a table, whose times say when its rows were valid; read the changes as "
        "plain "
        "records");
  }
  StreamInfo stream = info(with_windows_assigned(input));
  allow_new_times(stream, skew);
  Graph& graph = *input.graph;
  Node& node = graph.add(make_time_node(std::move(times_of), skew), "with_time", {stream.wire});
  node.sets_times = true;
  stream.wire = graph.add_output(node, graph.column_of(stream.wire));
  return graph.add_stream(std::move(stream));
}

Port add_bundles(Port input, const char* kind, BundleStep step) {
  if (step.bundling.size == 0) throw InvalidPipeline("the size of a bundle is 0; give 1 or more");
  StreamInfo stream = info(with_windows_assigned(input));
  const BundleUse use = step.use;
  if (use == BundleUse::user) allow_new_times(stream, step.skew);
  Graph& graph = *input.graph;
  const bool is_live = has_live_source(graph, stream.wire);
  const bool is_storable = step.codec || is_live || !step.bundling.spans_steps;
  Definition definition{{"state", step.codec ? step.codec->signature : ""}};
  const std::vector<ColumnMaker> columns = step.outputs;
  Stage& stage = graph.add(make_bundle_stage({std::move(step), graph.column_of(stream.wire),
                                              stream.strategy.is_global(), is_live}),
                           kind, {stream.wire});
  stage.definition = std::move(definition);
  stage.sets_times = use == BundleUse::user;
  stage.completes_input = use == BundleUse::after_stage;
  if (!is_storable) stage.unstorable = "its elements";

  std::vector<Port> ports;
  for (const ColumnMaker column : columns) {
    stream.wire =
        graph.add_output(stage, column, ports.empty() ? std::nullopt : std::optional{stream.wire.watermark});
    ports.push_back(graph.add_stream(stream));
  }
  return ports.front();
}

Port add_flatten(std::span<const Port> inputs) {
  if (inputs.empty()) throw InvalidPipeline("flatten() was given no stream; give it one or more");
  StreamInfo stream = info(inputs.front());
  bool can_wait_to_assign = true;
  for (const Port input : inputs) {
    check_same_pipeline(input, inputs.front());
    const StreamInfo other = info(input);
    stream.strategy.check_compatible(other.strategy);
    can_wait_to_assign = can_wait_to_assign && !other.windows_assigned &&
                         other.strategy.windows->describe() == stream.strategy.windows->describe();
    inherit_sources(stream, other);
    stream.strategy.lateness = std::max(stream.strategy.lateness, other.strategy.lateness);
    if (other.retracts && !stream.retracts) stream.strategy.mode = other.strategy.mode;
    stream.timed = stream.timed && other.timed;
    stream.panes = stream.panes && other.panes;
    if (other.is_table() && (!stream.is_table() || other.endless)) stream.refresh = other.refresh;
    stream.retracts = stream.retracts || other.retracts;
    stream.repeats_data = stream.repeats_data || other.repeats_data;
    stream.merges_repeats = stream.merges_repeats || other.merges_repeats;
    stream.in_parts = stream.in_parts || other.in_parts;
    stream.bars_state = stream.bars_state || other.bars_state;
    stream.has_late_gaps = stream.has_late_gaps || other.has_late_gaps;
  }

  std::vector<Wire> wires;
  for (const Port input : inputs)
    wires.push_back(info(can_wait_to_assign ? input : with_windows_assigned(input)).wire);
  Graph& graph = *inputs.front().graph;
  const ColumnMaker column = graph.column_of(stream.wire);
  stream.wire = graph.add_output(graph.add(make_flatten_node(), "flatten", std::move(wires)), column);
  stream.windows_assigned = !can_wait_to_assign;
  return graph.add_stream(std::move(stream));
}

Port allowing_repeats(Port input) {
  StreamInfo stream = info(input);
  stream.bars_state = false;
  return input.graph->add_stream(std::move(stream));
}

Port add_windowing(Port input, Windows windows, const Firing& firing) {
  const bool new_windows = windows != nullptr;
  // An element is assigned anew once for each window that it was in.
  StreamInfo stream = info(new_windows ? with_windows_assigned(input) : input);
  const bool was_global = stream.strategy.is_global();
  const Duration inherited = stream.strategy.lateness;
  stream.strategy = stream.strategy.changed_by(std::move(windows), firing);
  // A retraction that was dropped as late would leave its pane counted beside the one that replaces it.
  if (stream.retracts) stream.strategy.lateness = std::max(stream.strategy.lateness, inherited);
  if (stream.is_table() && !stream.strategy.is_global()) {
    throw InvalidPipeline(fmt::format(
        "a table cannot be put in the windows {}, since a row is retracted at another time than it was "
        "written; make the period of a row's time a part of the key, or read the changes as plain records",
        stream.strategy.windows->describe()));
  }
  if (!stream.timed && !stream.strategy.is_global()) {
    throw InvalidPipeline(
        fmt::format("the windows {} need event times; say which field of the source has them",
                    stream.strategy.windows->describe()));
  }
  if (new_windows) stream.windows_assigned = was_global && stream.strategy.is_global();
  return input.graph->add_stream(std::move(stream));
}

Port add_element_sessions(Port input, Transform assign, const Firing& firing) {
  StreamInfo stream = info(add_windowing(input, element_sessions(), firing));
  Graph& graph = *input.graph;
  Node& node = graph.add(make_transform_node(std::move(assign)), "window", {stream.wire});
  stream.wire = graph.add_output(node, graph.column_of(stream.wire), stream.wire.watermark);
  stream.windows_assigned = true;
  return graph.add_stream(std::move(stream));
}

Port add_grouping(Port input, const char* kind, KeyEncoder keys, std::unique_ptr<Aggregator> aggregator,
                  ColumnMaker panes, Gaps gaps) {
  StreamInfo stream = info(input);
  const WindowingStrategy strategy = stream.grouping_strategy();
  strategy.check_for_grouping(stream.batch, stream.endless);
  refuse_repeats(stream, strategy.merges() ? "a grouping in sessions" : "a grouping", !strategy.merges());
  if (strategy.merges()) refuse_retractions(stream, "a grouping in sessions");
  if (strategy.mode == Mode::discarding) refuse_retractions(stream, "a grouping in discarding mode");
  refuse_late_gaps(stream);
  if (gaps == Gaps::filled && (strategy.is_global() || strategy.windows->merges())) {
    throw InvalidPipeline(
        fmt::format("there are no empty windows among {}; use fixed, sliding or calendar windows",
                    strategy.is_global() ? "global ones" : "sessions"));
  }
  auto* const revisable = dynamic_cast<Revisable*>(aggregator.get());
  if (stream.retracts) aggregator = make_retractable(std::move(aggregator), stream.is_table());

  const Grouping grouping{strategy, std::move(aggregator), !stream.windows_assigned, gaps};
  const auto make_operator = [grouping](ShardContext& shard) {
    return make_window_operator(grouping, shard);
  };
  Graph& graph = *input.graph;
  Definition definition = definition_of(grouping, keys, stream.retracts);
  if (strategy.trigger_follows_input) definition["choice of trigger"] = "by the input";
  Stage& stage = graph.add(make_keyed_stage({std::move(keys), make_operator, panes}), kind, {stream.wire});
  stage.definition = std::move(definition);
  stage.unstorable = unstorable_part(grouping);
  stage.strategy = strategy;
  stage.revisable = revisable;
  stage.groups = true;
  stage.assigns_windows = grouping.assigns_windows;

  stream.wire = graph.add_output(stage, panes);
  stream.strategy = strategy.after_grouping();
  stream.windows_assigned = stream.panes = true;
  stream.retracts = strategy.mode == Mode::retracting;
  stream.refresh.reset();
  stream.repeats_data = strategy.mode == Mode::accumulating && strategy.can_fire_twice(stream.batch);
  stream.bars_state = strategy.repeats_data(stream.batch);
  stream.has_late_gaps = gaps == Gaps::filled && !stream.batch;
  stream.merges_repeats = stream.repeats_data && strategy.merges();
  stream.in_parts = strategy.mode == Mode::discarding && strategy.can_fire_twice(stream.batch);
  return graph.add_stream(std::move(stream));
}

Port add_stateful(Port input, const char* kind, KeyEncoder keys, std::unique_ptr<Handler> handler,
                  ColumnMaker outputs) {
  refuse_retractions(info(input), fmt::format("{}()", kind));
  refuse_repeats(info(input), fmt::format("{}()", kind), false);
  refuse_late_gaps(info(input));
  if (info(input).strategy.windows->merges()) {
    throw InvalidPipeline(
        fmt::format("{}() keeps state for each window, which sessions cannot merge; put it before the "
                    "sessions, or window "
                    "the stream again",
                    kind));
  }
  StreamInfo stream = info(with_windows_assigned(input));
  const bool passes_on = handler->passes_elements_on();
  const std::optional<std::string> state = handler->state_signature();
  Definition definition{{"key", keys.signature},
                        {"window", stream.strategy.windows->describe()},
                        {"state", state.value_or("")}};
  Graph& graph = *input.graph;
  const auto make_operator = [&graph, index = graph.nodes().size(), strategy = stream.strategy,
                              shared = std::shared_ptr{std::move(handler)}](ShardContext& shard) {
    shared->bind_to_graph(graph, index);
    return make_stateful_operator(strategy, *shared, shard);
  };
  Stage& stage =
      graph.add(make_keyed_stage({std::move(keys), make_operator, outputs, passes_on}), kind, {stream.wire});
  stage.definition = std::move(definition);
  stage.strategy = stream.strategy;
  if (!state) stage.unstorable = "its state";
  stream.wire = graph.add_output(stage, outputs);
  stream.panes = stream.panes && passes_on;
  return graph.add_stream(std::move(stream));
}

Port add_side_input(Port input, Port views, std::shared_ptr<const void> empty_view, ViewAttacher attach,
                    const std::optional<ViewCodec>& codec, ColumnMaker outputs) {
  check_same_pipeline(input, views);
  refuse_retractions(info(input), "a step with a side input");
  if (info(views).strategy.windows->merges()) {
    throw InvalidPipeline(
        "sessions cannot be a side input, since no one of them is an element's own; window them again");
  }
  if (info(input).strategy.is_global() && !info(views).strategy.is_global()) {
    throw InvalidPipeline(
        "a stream in the global window cannot choose among a side input's windows; window the stream, or put "
        "the side input in the global window");
  }
  StreamInfo stream = info(with_windows_assigned(input));
  const StreamInfo side = info(with_windows_assigned(views));
  Graph& graph = *input.graph;
  Stage& stage =
      graph.add(make_side_input_stage({stream.strategy, side.strategy, std::move(empty_view), attach,
                                       codec.value_or(ViewCodec{}), graph.column_of(stream.wire)}),
                "with_view", {stream.wire, side.wire});
  stage.definition = {{"window", stream.strategy.windows->describe()},
                      {"side window", side.strategy.windows->describe()},
                      {"state", codec ? codec->signature : ""}};
  if (!codec) stage.unstorable = "its elements and its view";
  stream.wire = graph.add_output(stage, outputs);
  inherit_sources(stream, side);
  return graph.add_stream(std::move(stream));
}

Port late_elements_of(Port output, LateWrapper wrap, ColumnMaker late) {
  auto& stage = dynamic_cast<Stage&>(maker_of(output));
  if (stage.wrap_late == nullptr) output.graph->add_output(stage, late, stage.inputs.front().watermark);
  stage.wrap_late = wrap;
  StreamInfo stream{.wire = stage.outputs[1], .timed = info(output).timed};
  inherit_sources(stream, info(output));
  return output.graph->add_stream(std::move(stream));
}

void add_sink(Port input, SinkRole role, std::unique_ptr<Writer> writer, const std::string& name) {
  const StreamInfo stream = info(with_windows_assigned(input));
  SinkBase& sink = writer->sink();
  Node& node = input.graph->add(make_sink_node(role, std::move(writer)),
                                role == SinkRole::log ? "log" : "write", {stream.wire});
  if (!name.empty()) input.graph->rename(node, name);
  input.graph->add_sink(sink, node, windowing_of(input).traits);
}

void name_step(Port output, std::string name) { output.graph->rename(maker_of(output), std::move(name)); }

void define_step(Port output, const std::string& part, std::string definition) {
  maker_of(output).described[part] = definition;
  maker_of(output).definition[part] = std::move(definition);
}

void complete_late(Port stage, Port source, LateCompleter complete) {
  dynamic_cast<Stage&>(node_behind(stage)).late_completers[node_behind(source).index] = std::move(complete);
}

void count_rejects_as_bad(Port output) { node_behind(output).rejects = true; }

void unlist_sink(Port input, const std::string& name) {
  for (const auto& node : input.graph->nodes()) {
    if (node->name == name) node->is_unlisted = true;
  }
}

}  // namespace tidemark::detail
