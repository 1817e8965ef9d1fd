#pragma once

#include <string>

#include "objects.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::python {

/// The job that dicts, lists and text describe, just as a job file's mappings, lists and text would. Text
/// with a `mark` is from the file at `path`, and only that may have variables. Its mistakes stay in the job.
[[nodiscard]] jobs::JobSpec job_of(nb::handle document, std::string path);

}  // namespace tidemark::python
