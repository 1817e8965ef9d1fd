#pragma once

#include "tidemark/io/stores.hpp"
#include "tidemark/jobs/option.hpp"

namespace tidemark::jobs {

struct JobSpec;

[[nodiscard]] Options options(S3Connection& spec);

/// How the job reaches `s3://` and `gs://`.
[[nodiscard]] Stores stores_of(const JobSpec& job);

}  // namespace tidemark::jobs
