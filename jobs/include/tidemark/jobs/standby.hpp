#pragma once

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// A standby opens its sources and sinks only when it takes over. This finds what would most often stop it
/// then, and writes nothing: a directory that it cannot write, or brokers or a database that do not let it
/// in. Throws `Error`. It does nothing for a job that is no standby.
void check_standby(const JobSpec& job);

}  // namespace tidemark::jobs
