#pragma once

#include <span>
#include <vector>

#include "base/word_sorter.hpp"
#include "state/shard_output.hpp"
#include "tidemark/detail/batch.hpp"
#include "time/stage_progress.hpp"

namespace tidemark::detail {

/// Gathers what a stage's shards emitted into one batch, in the model's order.
class OutputMerger {
 public:
  /// Lists the shards' emissions, one shard after another.
  void collect(std::span<ShardOutput* const> outputs);

  /// Sorts the list by occurrence, then window, then key. Ties stay as they were emitted.
  void sort();

  [[nodiscard]] std::span<const Emitted> list() const { return list_; }

  /// Appends the list to `batch`, and moves the values. It leaves out the panes that `progress` says were
  /// given before the stage started empty, and notes in `progress` those that it gives.
  void move_to(Batch& batch, StageProgress& progress);

 private:
  std::vector<Emitted> list_;

  // These are scratch space, kept for their capacity.
  WordSorter sorter_;
  std::vector<Emitted> unsorted_;
  std::vector<Column::Pick> picks_;
};

}  // namespace tidemark::detail
