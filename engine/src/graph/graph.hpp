#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.hpp"
#include "time/split_merge.hpp"
#include "windowing/strategy.hpp"

namespace tidemark::detail {

/// All that is known of a stream before the run. Several streams can share a wire.
struct StreamInfo {
  Wire wire;
  WindowingStrategy strategy;
  /// If this is false, the elements have yet to be given the strategy's windows.
  bool windows_assigned = true;
  bool timed = false;
  bool batch = true;  ///< All the stream's sources are batches.
  bool endless = false;
  bool panes = false;
  bool retracts = false;
  /// The stream has accumulating panes, of which a later one includes an earlier.
  bool repeats_data = false;
  bool merges_repeats = false;  ///< That later pane may be of a merged window.
  bool in_parts = false;        ///< The stream has discarding panes, of which a window may have several.
  /// The stream repeats data, and the user has not said that the next stage copes.
  bool bars_state = false;
  /// The stream has panes of empty windows, which may come after the watermark.
  bool has_late_gaps = false;

  /// For the rows of a table, this is the trigger of a grouping that is given none.
  std::optional<Trigger> refresh;

  /// A table's retractions have the time of their change, and not that of the row that they withdraw.
  [[nodiscard]] bool is_table() const { return retracts && refresh.has_value(); }

  /// The strategy that a grouping of the stream has.
  [[nodiscard]] WindowingStrategy grouping_strategy() const {
    if (!retracts || !refresh) return strategy;
    const bool has_none = strategy.trigger == Trigger{};
    WindowingStrategy refreshed =
        strategy.changed_by(nullptr, {.trigger = has_none ? *refresh : strategy.trigger,
                                      .mode = strategy.mode.value_or(Mode::retracting)});
    refreshed.trigger_follows_input = has_none;
    return refreshed;
  }
};

/// The node of a source. The coordinator fills its second output, the bad records, and lists the good ones
/// for its task.
class SourceNode final : public Node {
 public:
  explicit SourceNode(std::unique_ptr<Reader> source_reader) : reader(std::move(source_reader)) {}

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override {
    const auto assemble = [this](Round& round) {
      round.assemblers[index].assemble(round.tracker, index, round.batches[outputs.front().batch]);
    };
    return plan.add({Task::Kind::parallel, after, assemble});
  }

  [[nodiscard]] Role role() const override { return Role::source; }

  [[nodiscard]] bool stops_at_bad() const {
    return reader->policy().on_bad.value_or(keeps_bad ? OnBad::skip : traits.on_bad) == OnBad::stop;
  }

  [[nodiscard]] TimeRules time_rules() const {
    const std::optional<Duration> asked = reader->policy().watermark_delay;
    return {.delay = asked || !reader->has_event_time() ? asked : traits.watermark_delay,
            .own_watermarks = traits.watermarks,
            .own_clock = traits.clock,
            .ordered_by_arrival = reader->has_arrival_time(),
            .replays = traits.replays};
  }

  [[nodiscard]] bool is_live() const { return traits.endless && !traits.has_stop; }
  [[nodiscard]] bool is_incremental() const { return pauses() && !traits.replays; }

  /// Whether the end of the splits is only the end of this run's share, as in an incremental run and its
  /// replay.
  [[nodiscard]] bool pauses() const { return reader->policy().incremental; }

  /// Whether the run looks for strays. A replay has those of its recording, and a source with watermarks of
  /// its own knows best.
  [[nodiscard]] bool seeks_strays() const {
    return reader->has_event_time() && !traits.replays && !traits.watermarks &&
           (time_rules().delay || has_journal);
  }

  std::unique_ptr<Reader> reader;
  SourceTraits traits = reader->source().traits();
  bool keeps_bad = false;
  bool has_journal = false;
};

/// See `Pipeline::remember`.
struct Remembered {
  std::string name;
  std::function<std::string()> save;
  std::function<void(std::string_view)> restore;
};

/// The steps of a pipeline, each after its inputs.
class Graph {
 public:
  /// Adds a node, and names it after its `kind`, with a number if that name is taken. A node with no kind
  /// stays out of sight.
  template <std::derived_from<Node> N>
  N& add(std::unique_ptr<N> node, const char* kind, std::vector<Wire> inputs) {
    N& added = *node;
    adopt(std::move(node), kind, std::move(inputs));
    return added;
  }

  /// Gives a node one more output, which shares an existing `watermark` or gets a new one.
  Wire add_output(Node& node, ColumnMaker column, std::optional<std::size_t> watermark = std::nullopt);

  Port add_stream(StreamInfo stream);
  void add_sink(SinkBase& sink, const Node& node, const StreamTraits& traits);
  void remember(Remembered value);
  void rename(Node& node, std::string name);

  /// Ends the building, and lists the work of a round. Throws `InvalidPipeline` the second time.
  [[nodiscard]] TaskPlan plan(std::size_t shards, std::size_t slots, std::size_t batch_size);
  [[nodiscard]] std::unique_ptr<Round> make_round(std::size_t slot) const;

  /// The stages whose sources are all among `ended`, which holds the indices of nodes.
  [[nodiscard]] std::vector<const Node*> stages_fed_only_by(const std::set<std::size_t>& ended) const;

  /// Shares a run's memory among the keyed stages, which spill to `space`. The graph must have been planned.
  void share_memory(std::size_t memory, const ScratchSpace& space) const;

  /// Whether a source goes on until the run is stopped.
  [[nodiscard]] bool is_live() const;

  struct SinkEntry {
    SinkBase* sink;
    const Node* node;
    StreamTraits traits;
  };

  [[nodiscard]] const StreamInfo& stream(std::size_t index) const { return streams_[index]; }
  [[nodiscard]] ColumnMaker column_of(const Wire& wire) const { return columns_[wire.batch]; }
  [[nodiscard]] const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<SinkEntry>& sinks() const { return sinks_; }
  [[nodiscard]] const std::vector<Remembered>& remembered() const { return remembered_; }

 private:
  void adopt(std::unique_ptr<Node> node, const char* kind, std::vector<Wire> inputs);
  void check_not_started() const;
  void mark_read_watermarks();

  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<StreamInfo> streams_;
  std::vector<ColumnMaker> columns_;
  std::vector<SinkEntry> sinks_;
  std::vector<Remembered> remembered_;
  std::set<std::string> names_;
  std::size_t watermark_count_ = 0;
  bool started_ = false;
};

}  // namespace tidemark::detail
