#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/batch_assembler.hpp"
#include "graph/item_tracker.hpp"
#include "graph/node_report.hpp"
#include "graph/snapshot.hpp"
#include "tidemark/detail/batch.hpp"
#include "time/timeline.hpp"

// A round is the unit of work: some thousands of consecutive steps of the run, with a batch for each stream
// of the graph.
//
// Results are defined as if the watermark moved after every record, and to send a message for each move would
// be slow. So a round carries each watermark, and the processing clock, as an array with a value before each
// step and one after the last. Each element has a `Moment`, which is its step and the phase of that step. A
// stage can so look up the watermark that any element met, and find by a binary search when any timer came
// due. With a delay of 2:
//
//   step           0     1   2
//   record's time  10    20  11
//   watermarks     -inf  8   18  18
//
// The third record meets the watermark 18, and a timer at 15 fires at the end of step 1. Where a round ends
// therefore changes no result.
//
// A run has only a few rounds, and uses each again once the sinks are done with it.

namespace tidemark::detail {

class Node;

/// Keeps a chunk alive for the item tracker and the journal.
struct ChunkInRound {
  std::shared_ptr<ChunkBase> chunk;
  std::size_t items_taken = 0;  ///< The count covers this round and those before it.
};

enum class FlushCause : std::uint8_t {
  end_of_input,
  interruption  ///< More input was to come, so a window that the watermark had not passed is incomplete.
};

struct TimerStorm {
  std::uint64_t number = 0;  ///< Storms are numbered from 1.
  Phase phase = Phase::watermark;
};

/// From the end of `step` on, all the splits of a source are idle, or they no longer are.
struct IdleChange {
  std::size_t source = 0;  ///< The index of the source's node.
  std::uint32_t step = 0;
  bool is_idle = false;
};

/// Consecutive steps of a run, which go through the graph together. Each member has one task that writes it,
/// and is read only by tasks that come after that one.
struct Round {
  /// Which of the run's few rounds this is. Nodes keep their scratch space by slot.
  std::size_t slot = 0;
  std::uint64_t number = 0;
  std::uint64_t first_step = 0;

  /// If this is set, the round has one step, in which only this stage's watermark moves: to the end of time.
  const Node* flushing = nullptr;
  FlushCause flush_cause = FlushCause::end_of_input;

  // A step at which a timer storm is due is spread over several rounds: see `StormPlanner`.
  /// The timers from the storm's phase of the last step on are left to later rounds.
  bool defers_timers = false;
  /// The round's one step is only the storm's phase of another round's step.
  bool repeats_step = false;
  const Node* closing = nullptr;  ///< The stage whose turn it is to fire some of the deferred timers.
  TimerStorm storm;

  /// The round is launched only so that the shards copy more of their keys for a checkpoint.
  bool copies_state = false;

  std::vector<Timestamp> clocks;  ///< The processing clock before each step, and after the last.
  /// The same series for each watermark that a stage reads, by `Wire::watermark`.
  std::vector<std::vector<Timestamp>> watermarks;
  std::vector<BatchAssembler> assemblers;  ///< There is one for each node, but only sources use theirs.
  std::vector<Batch> batches;
  /// The changes are in order, and begin with the sources that were idle before.
  std::vector<IdleChange> idle_changes;

  /// The worker that has the round's records in its cache.
  std::optional<std::size_t> preferred_worker;

  /// If this is set, a checkpoint is taken at the end of this round.
  std::unique_ptr<Snapshot> snapshot;

  ItemTracker tracker;
  std::vector<ChunkInRound> chunks;
  /// The events of each source that has a journal, by node.
  std::vector<std::vector<SourceEvent>> events;
  std::vector<StepSummary> counts;  ///< The counts of each node, without names.
  std::vector<NodeReport> reports;  ///< The report of each node.
  std::uint64_t read = 0;
  std::uint64_t bad = 0;
  std::optional<WatermarkLeap> leap;

  [[nodiscard]] std::uint32_t steps() const { return static_cast<std::uint32_t>(clocks.size() - 1); }
  [[nodiscard]] Timeline timeline(std::size_t watermark) const { return {watermarks[watermark], clocks}; }

  [[nodiscard]] bool is_idle_after(std::size_t source, std::uint32_t step) const {
    bool is_idle = false;
    for (const IdleChange& change : idle_changes) {
      if (change.source == source && change.step <= step) is_idle = change.is_idle;
    }
    return is_idle;
  }

  /// Timers fire from `timers_begin` up to, but not at, `timers_end`.
  [[nodiscard]] Moment timers_begin() const { return {0, repeats_step ? storm.phase : Phase::clock}; }
  [[nodiscard]] Moment timers_end() const {
    return defers_timers ? Moment{steps() - 1, storm.phase} : Moment{steps(), Phase::clock};
  }
};

}  // namespace tidemark::detail
