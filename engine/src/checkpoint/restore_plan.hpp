#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "graph/graph.hpp"

namespace tidemark::detail {

/// How a job goes on when some of its steps are new or reset.
struct RestorePlan {
  /// The steps whose state is dropped, with the stages that would otherwise count a reset source twice.
  std::set<std::string> discarded;
  std::map<std::string, StageProgress> stages;  ///< Where each stage starts.
  /// These tell the user what is discarded, and what follows from that.
  std::vector<std::string> notices;
};

/// What the last checkpoint holds.
struct EarlierRun {
  const Manifest& manifest;
  const History& history;
  std::map<std::string, SavedSource> sources;
};

[[nodiscard]] EarlierRun read_earlier_run(const Store& store, const Manifest& manifest,
                                          const History& history);

/// Returns a text such as `1 key` or `2 keys`.
[[nodiscard]] std::string number_of(std::uint64_t count, std::string_view noun);

/// Follows the steps that start afresh down the graph, so that nothing is counted twice and no result gives
/// way to a part of itself. Throws `StateMismatch` where only the user can decide. `discarded` has the stored
/// steps that are reset or gone, and `resets` all that are reset.
[[nodiscard]] RestorePlan plan_restore(const Graph& graph, const EarlierRun& earlier,
                                       std::set<std::string> discarded, const std::set<std::string>& resets);

}  // namespace tidemark::detail
