#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// The field that has a row's event time.
inline constexpr std::string_view time_field = "_time";

/// Names the pipeline's steps that make up one part of a job. Checkpoints store them, so none may change.
class StepNames {
 public:
  /// Flags give their parts no name.
  explicit StepNames(std::string part = {}) : part_(std::move(part)) {}

  /// `visits.dedupe`, or with flags `dedupe`.
  [[nodiscard]] std::string operator()(std::string_view role) const {
    return (part_.empty() ? "" : part_ + '.') + std::string(role);
  }

  /// The name of the step that the part is mostly about: `visits`, or with flags its role.
  [[nodiscard]] std::string main(std::string_view role) const {
    return part_.empty() ? std::string(role) : part_;
  }

  /// Where flags have always had another name.
  [[nodiscard]] std::string operator()(std::string_view role, std::string_view with_flags) const {
    return (*this)(part_.empty() ? with_flags : role);
  }

 private:
  std::string part_;
};

[[nodiscard]] inline StepNames names_in(const JobSpec& job, const std::string& part) {
  return StepNames(job.file ? part : "");
}

}  // namespace tidemark::jobs
