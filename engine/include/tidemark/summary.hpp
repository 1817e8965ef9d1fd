#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

/// What one step of a pipeline did: `in` = `accepted` + `filtered` + `late` + `bad`.
struct StepSummary {
  std::string name;
  std::uint64_t in = 0;
  std::uint64_t accepted = 0;
  std::uint64_t filtered = 0;
  std::uint64_t late = 0;  ///< The elements that were dropped from all their windows.
  std::uint64_t bad = 0;
  std::uint64_t late_in_some_windows = 0;  ///< These are counted among the accepted too.
  std::uint64_t panes = 0;
  std::uint64_t retractions = 0;

  friend bool operator==(const StepSummary&, const StepSummary&) = default;
};

/// The record that moved a watermark furthest in one step: after drops, the first suspect for a wrong clock.
struct WatermarkLeap {
  Place place;
  Timestamp from;
  Timestamp to;

  friend bool operator==(const WatermarkLeap&, const WatermarkLeap&) = default;
};

/// The fate of every record: `read` = `accepted` + `filtered` + `late` + `bad`. Where a stream feeds several
/// steps, a record is accepted if any branch took it, and else late if any dropped it. With state, the counts
/// are of all runs since the job began.
struct RunSummary {
  std::uint64_t read = 0;
  std::uint64_t accepted = 0;
  std::uint64_t filtered = 0;
  std::uint64_t late = 0;
  std::uint64_t bad = 0;
  std::uint64_t panes = 0;  ///< The panes of all groupings, without their retractions.
  std::uint64_t retractions = 0;
  std::vector<StepSummary> steps;  ///< The steps, in the order they were added.
  std::optional<WatermarkLeap> largest_leap;
  bool interrupted = false;        ///< The run was asked to end before its input did.
  std::uint64_t read_earlier = 0;  ///< How much of `read` the runs before this one read.

  /// These come on top of `late`: records that one branch dropped and another took, and results that came
  /// late.
  std::uint64_t late_in_branches = 0;

  /// The run was asked to end before it took over, so it did and counted nothing.
  bool only_stood_by = false;

  // All that any step has dropped.
  [[nodiscard]] std::uint64_t all_late() const { return late + late_in_branches; }
  [[nodiscard]] std::uint64_t all_bad() const {
    std::uint64_t in_steps = 0;
    for (const StepSummary& step : steps) in_steps += step.bad;
    return std::max(bad, in_steps);  // A source may have been removed between runs.
  }

  friend bool operator==(const RunSummary&, const RunSummary&) = default;
};

/// The run dropped more than `RunOptions::max_dropped` allows.
class TooManyDrops : public Error {
 public:
  enum class Rule : std::uint8_t { limit, nearly_all_bad };

  TooManyDrops(std::string finding, Rule broken)
      : Error(finding + "; mend the cause, or raise RunOptions::max_dropped"),
        finding_(std::move(finding)),
        rule_(broken) {}

  /// Who dropped how many, without the remedy.
  [[nodiscard]] const std::string& finding() const noexcept { return finding_; }
  [[nodiscard]] Rule rule() const noexcept { return rule_; }

 private:
  std::string finding_;
  Rule rule_;
};

/// Why a source's watermark is where it is.
struct WatermarkStatus {
  std::string name;
  Timestamp watermark = min_time;
  std::string held_by;  ///< The split with the lowest watermark. Empty if all are idle or have ended.
  std::size_t open_splits = 0;
  std::size_t idle_splits = 0;

  friend bool operator==(const WatermarkStatus&, const WatermarkStatus&) = default;
};

}  // namespace tidemark
