#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "graph/graph.hpp"

namespace tidemark::detail {

/// What becomes of the resets that a run asks for.
struct Resets {
  std::set<std::string> steps;  ///< The steps to reset now.
  /// What `History::resets` becomes once that has happened.
  std::map<std::string, std::uint64_t> done;
  std::vector<std::string> notices;  ///< The notices about requests that have acted before.
};

/// A request is `STEP` or `STEP@LABEL`, and acts once. One without a label acts again after a run without it,
/// or if the step has changed again. Throws `InvalidPipeline` if there is no such step.
[[nodiscard]] Resets resets_to_make(const Graph& graph, const Manifest& manifest, const History& history,
                                    const std::vector<std::string>& requests);

}  // namespace tidemark::detail
