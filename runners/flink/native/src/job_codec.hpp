#pragma once

#include <string>
#include <string_view>

#include "tidemark/jobs/job.hpp"

// A job travels to the TaskManagers as its description, from which each builds the same pipeline.

namespace tidemark::flink {

/// Encodes the job's sources, steps and sinks, with globs expanded and paths made absolute.
[[nodiscard]] std::string encode_job(jobs::JobSpec job);

/// Throws `Error` if the bytes are not those that this release encodes.
[[nodiscard]] jobs::JobSpec decode_job(std::string_view bytes);

}  // namespace tidemark::flink
