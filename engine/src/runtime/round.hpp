#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "checkpoint/snapshot.hpp"
#include "runtime/intake.hpp"
#include "runtime/ledger.hpp"
#include "tidemark/detail/batch.hpp"
#include "time/timeline.hpp"
#include "watch/notes.hpp"

namespace tidemark::detail {

class Node;

/// Keeps a chunk alive for the ledger and the journal.
struct ChunkInRound {
  std::shared_ptr<ChunkBase> chunk;
  std::size_t items_taken = 0;  ///< By this round and those before it.
};

enum class FlushCause : std::uint8_t {
  end_of_input,
  interruption  ///< More input was to come, so a window that the watermark had not passed is incomplete.
};

struct Crowd {
  std::uint64_t number = 0;  ///< From 1.
  Phase phase = Phase::watermark;
};

/// From the end of `step` on, all the splits of a source are idle, or they no longer are.
struct IdleChange {
  std::size_t source = 0;  ///< Its node.
  std::uint32_t step = 0;
  bool is_idle = false;
};

/// Consecutive steps of a run, which go through the graph together. Each part has one task that writes it,
/// and is read only by tasks that come after that one. Rounds are few, and are used again and again.
struct Round {
  std::size_t slot = 0;  ///< Which of the few it is. Nodes keep their scratch by it.
  std::uint64_t number = 0;
  std::uint64_t first_step = 0;

  /// If set, the round has one step, in which only this stage's watermark moves: to the end of time.
  const Node* flushing = nullptr;
  FlushCause flush_cause = FlushCause::end_of_input;

  // A step at which a crowd of windows is due is spread over several rounds: see `Crowds`.
  bool defers_timers = false;  ///< Those from the crowd's phase of its last step on are left to later rounds.
  bool repeats_step = false;   ///< Its one step is only the crowd's phase of another round's.
  const Node* closing = nullptr;  ///< The stage whose turn it is to fire some of the deferred timers.
  Crowd crowd;

  /// It is launched only so that the shards copy more of their keys for a checkpoint.
  bool copies_state = false;

  std::vector<Timestamp> clocks;              ///< Before each step, and after the last.
  std::vector<std::vector<Timestamp>> lines;  ///< The same for each watermark that a stage reads.
  std::vector<Intake> intakes;                ///< By node, for sources.
  std::vector<Batch> batches;
  std::vector<IdleChange> idle_changes;  ///< In order. It begins with the sources that were idle before.

  /// The worker that has its records in its cache.
  std::optional<std::size_t> home;

  /// If set, a checkpoint is taken at the end of this round.
  std::unique_ptr<Snapshot> snapshot;

  Ledger ledger;
  std::vector<ChunkInRound> chunks;
  std::vector<std::vector<SourceEvent>> events;  ///< By node, for the sources that have a journal.
  std::vector<StepSummary> counts;               ///< By node, without names.
  std::vector<Notes> notes;                      ///< By node.
  std::uint64_t read = 0;
  std::uint64_t bad = 0;
  std::optional<WatermarkLeap> leap;

  [[nodiscard]] std::uint32_t steps() const { return static_cast<std::uint32_t>(clocks.size() - 1); }
  [[nodiscard]] Timeline timeline(std::size_t line) const { return {lines[line], clocks}; }

  [[nodiscard]] bool is_idle_after(std::size_t source, std::uint32_t step) const {
    bool is_idle = false;
    for (const IdleChange& change : idle_changes) {
      if (change.source == source && change.step <= step) is_idle = change.is_idle;
    }
    return is_idle;
  }

  /// Timers fire from the first of these moments up to, but not at, the second.
  [[nodiscard]] Moment timers_begin() const { return {0, repeats_step ? crowd.phase : Phase::clock}; }
  [[nodiscard]] Moment timers_end() const {
    return defers_timers ? Moment{steps() - 1, crowd.phase} : Moment{steps(), Phase::clock};
  }
};

}  // namespace tidemark::detail
