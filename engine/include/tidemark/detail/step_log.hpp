#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tidemark/detail/steps.hpp"

namespace tidemark::detail {

/// Consecutive steps of a run, as one source sees them. A view, valid for the call that receives it.
struct StepLog {
  std::uint64_t first_step = 0;
  std::span<const Timestamp> clocks;  ///< The processing clock before each step, and after the last.
  /// The source's watermark before each step, and after the last.
  std::span<const Timestamp> watermarks;
  const Stamps& records;  ///< The records that the source passed on.
};

/// Has `read` called in order, one call at a time, for all steps of the run.
void log_steps(Port source, std::function<void(const StepLog&)> read);

}  // namespace tidemark::detail
