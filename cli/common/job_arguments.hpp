#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/verb.hpp"
#include "tidemark/error.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::cli {

/// A job as the command line gives it: by flags, or by a file. It must outlive the verbs that it is declared
/// in.
class JobArguments {
 public:
  JobArguments() = default;
  JobArguments(const JobArguments&) = delete;
  JobArguments& operator=(const JobArguments&) = delete;

  /// Adds the optional file, `--set` and all the flags of `run`, before the verb's own.
  void declare_in(Verb& verb);

  /// Adds only the file, which is then needed, and `--set`.
  void declare_file_in(Verb& verb);

  /// The job as it was given, with its notices going to the log. Throws `InvalidPipeline`.
  [[nodiscard]] jobs::JobSpec job() const;

 private:
  struct Flag {
    std::string_view name;
    std::string value;
  };

  [[nodiscard]] jobs::Options noted(jobs::Options options);
  [[nodiscard]] jobs::JobSpec described() const;

  std::optional<std::string> path_;
  std::vector<std::string> settings_;
  jobs::JobSpec single_step_ = jobs::single_step_job();
  std::optional<std::string_view> first_flag_of_a_part_;
  std::vector<Flag> flags_of_the_whole_;  ///< They wait until the file is read, to override it.
};

/// Throws it again, with the flag that would lift it.
[[noreturn]] inline void advise_reset(const StateMismatch& error) {
  const bool has_spaces = error.step().find(' ') != std::string::npos;
  throw InvalidPipeline(
      fmt::format("{0} (--reset-step {1}{2}{1})", error.what(), has_spaces ? "'" : "", error.step()));
}

}  // namespace tidemark::cli
