#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tidemark/checkpoint.hpp"
#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"

namespace tidemark {

struct SplitReport {
  std::string name;
  Position position;
  Timestamp watermark = min_time;
  bool ended = false;
};

struct SourceReport {
  std::string name;
  Timestamp watermark = min_time;
  bool finished = false;
  std::vector<SplitReport> splits;
};

/// A step that keeps state.
struct StateSize {
  std::string name;
  std::map<std::string, std::string> definition;  ///< What a later run must agree with, such as `window`.
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;  ///< The stored size, with records that await compaction.
};

/// What the last checkpoint holds.
struct StateReport {
  std::string job_id;
  std::uint64_t checkpoint = 0;
  Timestamp taken_at;  ///< The time on the system's clock.
  Timestamp clock = min_time;
  bool finished = false;  ///< All windows have closed, so that running again does nothing.
  RunSummary summary;
  std::vector<SourceReport> sources;
  std::vector<StateSize> steps;
};

/// Reads the last checkpoint and changes nothing, so a job may be running. Throws `Error` if there is none,
/// or if it is damaged or of a newer format.
[[nodiscard]] StateReport inspect_state(const StateOptions& state);

/// Copies a state directory to the new directory `to`, which appears only once it is whole, checked and on
/// disk. A job may be running, and is not held up. Returns the copy's checkpoint. Throws as `inspect_state`
/// does, and `InvalidPipeline` if something is at `to`.
StateReport back_up_state(const std::string& directory, const std::string& to);

}  // namespace tidemark
