#pragma once

#include <string>
#include <vector>

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// A standby opens its sources and sinks only when it takes over. This finds what would most often stop it
/// then, and writes nothing: a directory that it cannot write, or brokers or a database that do not let it
/// in. Throws `Error`. It does nothing for a job that is no standby.
void check_standby(const JobSpec& job);

/// Checks the paths of files that are written about a job, and not by it. Throws `InvalidPipeline` if one is,
/// under whatever name, something that the job reads or writes, or another of them.
void check_report_paths(const JobSpec& job, const std::vector<std::string>& paths);

}  // namespace tidemark::jobs
