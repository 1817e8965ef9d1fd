#pragma once

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// Throws `InvalidPipeline` if options lack or contradict each other.
void check_options(const JobSpec& job);

/// Throws `InvalidPipeline` if an output is also an input or another output, under whatever name.
void check_paths(const JobSpec& job);

}  // namespace tidemark::jobs
