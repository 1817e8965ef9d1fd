#pragma once

#include <optional>
#include <string>

#include "tidemark/profile/profiler.hpp"

// A profile and the advice that follows from it.

namespace tidemark::profile {

/// What the user has asked of the advice.
struct Question {
  std::optional<double>
      completeness;  ///< The share of records that should be in their window's on-time result.
  /// The source's name in a job file, whose keys the advice then gives.
  std::optional<std::string> source;
};

/// Safe to show on a terminal.
[[nodiscard]] std::string to_text(const Profile& profile, const Question& question);
[[nodiscard]] std::string to_json(const Profile& profile, const Question& question);
[[nodiscard]] std::string to_html(const Profile& profile, const Question& question);

}  // namespace tidemark::profile
