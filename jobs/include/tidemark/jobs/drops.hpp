#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tidemark/jobs/job.hpp"
#include "tidemark/summary.hpp"

// What becomes of the records that a job drops, and how many it may.

namespace tidemark::jobs {

/// The address of a late or a bad output that discards its records.
inline constexpr std::string_view no_output = "none";

/// Whether a late or a bad output is a place that the user has named.
[[nodiscard]] inline bool is_named_place(const std::optional<std::string>& output) {
  return output && *output != no_output;
}

/// The directory under which a live job keeps the records that have no output. Empty if the environment names
/// no place.
[[nodiscard]] std::string dropped_directory(const JobSpec& job);

/// The error in the words of flags. `consequence` says what has become of the output.
[[nodiscard]] std::string explain(const TooManyDrops& error, std::optional<double> max_dropped,
                                  std::string_view consequence);

/// Checks a run that has ended without `--max-dropped`. Throws `Error` if every record was bad.
void check_some_usable(const RunSummary& summary, std::string_view consequence);

}  // namespace tidemark::jobs
