#pragma once

#include <fmt/core.h>

#include <string>

#include "tidemark/error.hpp"

namespace tidemark::cli {

/// Throws it again, with the flag that would lift it.
[[noreturn]] inline void advise_reset(const StateMismatch& error) {
  const bool has_spaces = error.step().find(' ') != std::string::npos;
  throw InvalidPipeline(
      fmt::format("{0} (--reset-step {1}{2}{1})", error.what(), has_spaces ? "'" : "", error.step()));
}

}  // namespace tidemark::cli
