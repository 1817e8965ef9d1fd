#pragma once

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

class Origin;

/// Throws `InvalidPipeline` if options lack or contradict each other.
void check_options(const JobSpec& job, const Origin& origin);

/// Tells `notify` of options that are valid, but unlikely to do what was meant.
void warn_of_surprises(const JobSpec& job, const Origin& origin, const Notify& notify);

/// Throws `InvalidPipeline` if an output is also an input or another output, under whatever name.
void check_paths(const JobSpec& job, const Origin& origin);

}  // namespace tidemark::jobs
