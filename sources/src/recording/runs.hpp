#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidemark/time.hpp"

// A job with state gives each of its runs a recording of its own, all in one directory.

namespace tidemark::sources::recording {

struct Run {
  std::uint64_t number = 0;
  std::string job;  ///< The start of its id.
  std::string path;
};

/// In order. None if there is no such directory.
[[nodiscard]] std::vector<Run> runs_in(const std::string& directory);

/// The one after all that are there, whatever their jobs.
[[nodiscard]] Run next_run(const std::string& directory, const std::string& job_id);

/// Deletes the runs of the same job before `current` that were last written before `time`. Throws `Error`.
void drop_earlier_runs(const std::string& directory, const Run& current, Timestamp time);

}  // namespace tidemark::sources::recording
