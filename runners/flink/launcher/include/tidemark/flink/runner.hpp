#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tidemark/flink/submission.hpp"
#include "tidemark/jobs/job.hpp"

namespace tidemark::flink {

struct RunnerSettings {
  Settings cluster;
  std::optional<std::string> jar;
};

/// Which runner the command line asks for. It must outlive its options.
class RunnerChoice {
 public:
  [[nodiscard]] jobs::Options options();

  /// Throws `InvalidPipeline` if it is not, and yet one of Flink's flags was given.
  [[nodiscard]] bool is_flink() const;

  [[nodiscard]] const RunnerSettings& settings() const { return settings_; }

 private:
  bool is_flink_ = false;
  RunnerSettings settings_;
  std::optional<std::string_view> flag_of_flink_;
};

/// Submits a job, and waits for its end. Signals end it as they would end a local run.
RunSummary run_on_flink(const jobs::JobSpec& job, const RunnerSettings& settings);

}  // namespace tidemark::flink
