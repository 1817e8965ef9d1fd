#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "time/table_progress.hpp"

namespace tidemark::detail {

/// Works out the two times that a lookup goes by, from the watermarks of its two sides.
///
/// - A record waits until the table is complete past its time, wherever the other records are.
/// - A row is freed, and a record is late, by the lower of that and the records' watermark. This is the
///   watermark of the node's output, and so the stage's watermark as everything else sees it.
///
/// The node's input is the union of both sides, whose batch it leaves as it is.
class LookupTiming final : public Node {
 public:
  /// The nodes of the two wires must be in the graph.
  LookupTiming(const Graph& graph, Wire record_wire, Wire table_wire);

  std::optional<std::size_t> plan(TaskPlan& plan, const std::vector<std::size_t>& after) override;
  [[nodiscard]] bool reads_watermarks() const override { return true; }
  [[nodiscard]] Timestamp next_clock_timer() const override;

  /// The timeline that the stage's shards go by, which have no use for the processing clock. In place of the
  /// watermark it has how far the table is complete, and in place of the clock the stage's `watermarks`, one
  /// step behind.
  [[nodiscard]] Timeline timeline(const Round& round, std::span<const Timestamp> watermarks,
                                  std::vector<Timestamp>& scratch) const;

  [[nodiscard]] const TableProgress& progress_after(const Round& round) const {
    return slots_[round.slot].progress;
  }
  void restore(const TableProgress& progress) { progress_ = progress; }

  /// Whether so many records wait for the table that no more should be read. It is safe on any thread.
  [[nodiscard]] bool is_congested() const { return waiting_.load(std::memory_order_relaxed) > most_waiting; }

  Wire records;
  Wire table;

  // The nodes of the sources that feed each side.
  std::set<std::size_t> record_sources;
  std::set<std::size_t> table_sources;

 private:
  static constexpr std::size_t most_waiting = std::size_t{1} << 16U;

  struct Slot {
    /// How far the table is complete before each step, and after the last.
    std::vector<Timestamp> complete_before;
    std::uint64_t elements_before = 0;
    TableProgress progress;
  };

  void run(Round& round);
  [[nodiscard]] bool is_table_idle(const Round& round, std::uint32_t step) const;

  const Graph& graph_;
  bool is_incremental_;
  std::vector<Slot> slots_;
  TableProgress progress_;
  bool is_idle_ = false;
  /// How many records have begun to wait since the table last moved.
  std::atomic<std::size_t> waiting_ = 0;
};

}  // namespace tidemark::detail
