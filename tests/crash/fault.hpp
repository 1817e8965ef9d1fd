#pragma once

#include <cstdint>
#include <string_view>

namespace tidemark::testing {

/// What the shim does to a run. A step is a call that changes a file or a directory, syncs one, or sends to a
/// socket.
struct Fault {
  enum class Kind : std::uint8_t {
    none,
    kill,        ///< SIGKILL in place of the step.
    kill_torn,   ///< The same, after some of the bytes if the step writes any.
    kill_later,  ///< SIGKILL `delay_us` after the step, wherever the program then is.
    full,        ///< From the step on, all that needs space fails with ENOSPC.
    full_once    ///< Only the first such call does.
  };

  Kind kind = Kind::none;
  std::int64_t step = 0;  ///< From 1.
  std::int64_t delay_us = 0;

  /// In the environment, with the three members as numbers.
  static constexpr const char* variable = "TIDEMARK_FAULT";

  /// Begins the line on standard error that tells that the step was reached.
  static constexpr std::string_view announcement = "fault at ";
};

}  // namespace tidemark::testing
