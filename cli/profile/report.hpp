#pragma once

#include <optional>
#include <string>

#include "profile/profiler.hpp"

// A profile and the advice that follows from it.

namespace tidemark::cli {

/// What the user has asked of the advice.
struct Question {
  std::optional<double>
      completeness;  ///< The share of records that should be in their window's on-time result.
  std::optional<std::string> source;  ///< Its name in a job file, whose keys the advice then gives.
};

/// Safe to show on a terminal.
[[nodiscard]] std::string profile_text(const Profile& profile, const Question& question);
[[nodiscard]] std::string profile_json(const Profile& profile, const Question& question);
[[nodiscard]] std::string profile_html(const Profile& profile, const Question& question);

}  // namespace tidemark::cli
