#pragma once

#include <string>

#include "tidemark/jobs/job.hpp"
#include "tidemark/summary.hpp"

namespace tidemark::driver {

// Where the job keeps the records that it drops, without passwords. Empty if nowhere.
[[nodiscard]] std::string late_kept_in(const jobs::JobSpec& job);
[[nodiscard]] std::string bad_kept_in(const jobs::JobSpec& job);

/// Warns of all that a run has dropped, if anything, and says where it is kept.
void report_drops(const RunSummary& summary, const jobs::JobSpec& job);

}  // namespace tidemark::driver
