#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/grouping.hpp"

// The logical model that the engine must be indistinguishable from: one thread, no batches, no shortcuts.
// `splits.hpp` turns input into steps, this file takes them through a chain of groupings, `grouping.hpp` says
// what one grouping does, and `trigger_state.hpp` when it fires.

namespace tidemark::model {

/// The clock moves, then the bundle goes through, then the watermark moves. Neither time ever falls.
struct Step {
  Timestamp clock = min_time;
  Bundle bundle;
  Timestamp watermark = min_time;
};

struct Stage {
  Strategy strategy;
  std::function<Element(Element)> prepare = std::identity{};  ///< A stateless step before the grouping.
};

struct Emitted {
  std::uint64_t step = 0;
  Element pane;

  friend bool operator==(const Emitted&, const Emitted&) = default;
};

struct Outcome {
  std::vector<Emitted> panes;
  std::vector<Dropped> dropped;
  StepSummary summary;
};

/// What each stage does with the steps, and with the end of input, which is one step more.
[[nodiscard]] std::vector<Outcome> run(const std::vector<Step>& steps, const std::vector<Stage>& stages);

}  // namespace tidemark::model
