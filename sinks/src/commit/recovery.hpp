#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "tidemark/checkpoint.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

using io::detail::checksum;

/// Throws `StateMismatch` for a checkpoint that may have uncommitted output for `destination`, which the sink
/// that now has its step cannot commit.
[[noreturn]] inline void refuse_uncommitted(const Recovery& recovery,
                                            std::string_view destination = "another kind of sink") {
  throw StateMismatch(recovery.step,
                      fmt::format("step '{}' did not stop cleanly, and may owe output to {}. Run the job as "
                                  "it was and stop it, or reset the step to give that output up",
                                  recovery.step, destination));
}

/// A name for a sink's hidden files. It is the same in each run of one job's sink, and different for any
/// other.
[[nodiscard]] inline std::string owner_of(const Recovery& recovery) {
  return fmt::format("{:.16}{:08x}", recovery.job_id, checksum(recovery.step));
}

}  // namespace tidemark::sinks
