#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/node_report.hpp"
#include "state/change_log.hpp"
#include "tidemark/checkpoint.hpp"
#include "tidemark/summary.hpp"
#include "time/stage_progress.hpp"

namespace tidemark::detail {

/// One node's part of a snapshot.
struct NodeSnapshot {
  std::optional<std::string> record;
  std::vector<GroupChanges> groups;  ///< A stage's changed keys, by key group.
  bool flushed = false;              ///< The stage has no state any more.
  StageProgress progress;            ///< The progress of a stage that is not flushed.
  PanesByTiming panes_by_timing{};
  std::unique_ptr<Transaction> transaction;
};

/// A checkpoint in the making. It rides with a round, and each node adds its part when it is done with that
/// round, so nothing has to stand still. Shards go on copying their keys in the rounds that follow.
struct Snapshot {
  Checkpoint checkpoint;
  /// No input follows until the snapshot is stored, so shards copy all at once.
  bool is_awaited = false;
  std::atomic<std::size_t> shards_copying = 0;
  Timestamp clock;
  std::uint64_t steps_taken = 0;
  std::vector<NodeSnapshot> nodes;
  std::map<std::string, std::string> remembered;
  RunSummary summary;
};

}  // namespace tidemark::detail
