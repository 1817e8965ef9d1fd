#pragma once

#include <string>

#include "tidemark/jobs/job.hpp"

// Running a job again and again, without touching what its real runs rely on.

namespace tidemark::latency {

/// A new directory, which is removed with all that it holds.
class TemporaryDirectory {
 public:
  /// The directory's path begins with `prefix`.
  explicit TemporaryDirectory(const std::string& prefix);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The job without its recordings, consumer groups, late and bad outputs and pacing. Unless it `writes`, its
/// sinks format their results and then discard them.
[[nodiscard]] jobs::JobSpec isolated(jobs::JobSpec job, bool writes);

/// Runs a pipeline that was built from `job`, with fresh state in place of the job's own. Throws `Error` if a
/// signal interrupts it.
RunSummary run_afresh(Pipeline& pipeline, const jobs::JobSpec& job);

}  // namespace tidemark::latency
