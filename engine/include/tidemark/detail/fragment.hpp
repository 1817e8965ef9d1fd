#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/bytes.hpp"
#include "tidemark/detail/batch.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"

// For a runner that spreads a pipeline over machines. The pipeline is cut before each keyed stage, into
// fragments: a source or a stage, with all the stateless steps and sinks that follow it. Each copy of a
// fragment builds the whole pipeline, and then runs its own part on the caller's thread. Copies talk in
// packets, which carry watermarks and the clock too, and must arrive in the order that each copy sent them.

namespace tidemark::detail {

class Graph;

/// What is known of a fragment before it runs. A union, and what follows it, is in each that feeds it.
struct FragmentOutline {
  struct NamedSink {
    std::string name;
    SinkBase* sink;
  };

  std::string name;                ///< The name of the fragment's source or stage.
  SourceBase* source = nullptr;    ///< The source is null if the fragment begins with a stage.
  std::vector<std::size_t> feeds;  ///< The indices of the fragments that this one sends to.
  std::vector<NamedSink> sinks;
  std::vector<std::string> counters;
};

/// Lists a graph's fragments, each after those that send to it. Throws `InvalidPipeline` if a stage has no
/// keys or cannot be stored.
[[nodiscard]] std::vector<FragmentOutline> fragments_of(const Graph& graph);

/// Counts by name, such as `late` or `steps.visits.panes`. The counts of several copies add up.
using NamedCounts = std::map<std::string, std::uint64_t>;

/// Makes a summary of `counts`, which are the sum over all copies of all fragments.
[[nodiscard]] RunSummary summary_of(const Graph& graph, const NamedCounts& counts);

/// How the values that enter a stage are written into a packet, and read from it.
struct Packing {
  void (*pack)(const Column& values, std::size_t index, Encoder& out);
  void (*unpack)(Decoder& in, Column& values);
};

/// One copy of one fragment, and how it reaches the others.
struct FragmentSetup {
  std::size_t fragment = 0;
  std::size_t copy = 0;
  /// How many copies each fragment has. They share out the key groups.
  std::vector<std::size_t> copies;

  /// Returns the packing for each type that enters a stage, given an empty column of that type.
  std::function<Packing(const Column&)> packing_for;

  /// Sends a packet to the copy of `fragment` that owns `key_group`.
  std::function<void(std::size_t fragment, std::size_t key_group, std::string_view packet)> send;

  Notify notify;

  /// If this is set, a source that is finished before its end has been interrupted. Otherwise it has been
  /// drained.
  bool closes_early = false;

  /// The limit of `RunOptions::max_dropped`, for this copy's share of a live input.
  std::optional<double> max_dropped;
};

/// One running copy of a fragment. After an exception it can only be destroyed.
class Fragment {
 public:
  virtual ~Fragment() = default;

  /// Sends all the output since the last call. Sinks have already been given theirs.
  virtual void send() = 0;

  /// Tells the fragment that there is no more input. Call this, and `send`, until it returns true, since
  /// windows close a few at a time.
  virtual bool finish() = 0;

  /// Returns the fragment's state, in parts. A source has one part. A stage has one for each key group, which
  /// is empty unless it owns that group. All output must have been sent.
  [[nodiscard]] virtual std::vector<std::string> save() = 0;

  /// Loads a part, before any other call. A source takes the parts of all its earlier copies, and a stage the
  /// parts of the groups that it now owns. Throws `StateMismatch` if the step has changed.
  virtual void restore(std::string_view part) = 0;

  [[nodiscard]] virtual Timestamp watermark() const = 0;

  /// The counts since the job began, in the order of the outline's `counters`.
  [[nodiscard]] virtual std::vector<std::uint64_t> counts() const = 0;
};

/// A fragment that begins with a source. The source only decodes: the caller finds the splits, and cuts them
/// into chunks.
class SourceFragment : public Fragment {
 public:
  struct Opened {
    std::size_t split;
    Position start;  ///< Where the state that was restored leaves off.
  };

  /// Opens a split, which holds the watermark from now on.
  virtual Opened open(const std::string& name) = 0;

  /// Until this call, splits that have yet to be opened hold the watermark too.
  virtual void expect_no_splits() = 0;

  /// Reads a chunk, which must be of the source's record type. An idle split becomes active.
  virtual void read(std::size_t split, std::unique_ptr<ChunkBase> chunk) = 0;
  virtual void set_idle(std::size_t split) = 0;
  virtual void end(std::size_t split) = 0;
  virtual void advance_clock(Timestamp now) = 0;
};

class StageFragment : public Fragment {
 public:
  /// Takes a packet. Throws `Error` if the packet is damaged, or is meant for another copy.
  virtual void take(std::string_view packet) = 0;
};

/// These make a copy of a fragment. Each uses up the graph, which must outlive the copy.
[[nodiscard]] std::unique_ptr<SourceFragment> make_source_fragment(Graph& graph, FragmentSetup setup);
[[nodiscard]] std::unique_ptr<StageFragment> make_stage_fragment(Graph& graph, FragmentSetup setup);

}  // namespace tidemark::detail
