#pragma once

#include <memory>

#include "schedule.hpp"

namespace tidemark::latency {

/// How far a job fell behind one source.
struct SourceLag {
  /// The least time, in the last tenth of the input, from an entry's being due until the sinks had all that
  /// came of it. A passing stall leaves it small, while a backlog that grows does not.
  Seconds least_lag = Seconds::max();

  SteadyTime finished;  ///< When the job was through with the last entry.
};

/// Gives each entry of `source` up to the time `end` once it is due, and not before. It is decoded only then.
/// The arguments by reference must outlive the run.
[[nodiscard]] std::unique_ptr<Source<Row>> paced(std::unique_ptr<Source<Row>> source,
                                                 const Schedule& schedule, Timestamp end, Pace& pace,
                                                 SourceLag& source_lag);

}  // namespace tidemark::latency
