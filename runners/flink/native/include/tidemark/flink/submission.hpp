#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/summary.hpp"

namespace tidemark::flink {

class JobGraph;

/// The most subtasks that a step can have: one for each key group.
inline constexpr std::size_t max_parallelism = 256;

struct Settings {
  std::optional<std::string> address;  ///< `HOST:PORT`. Without it, the launcher starts a cluster of its own.
  std::size_t parallelism = 1;
  std::map<std::string, std::string> options;  ///< Flink's own settings. Values may be secrets.
  std::optional<std::string> savepoint;
};

/// A job that has been checked, and cut into the fragments that Flink is to run.
class Submission {
 public:
  /// Throws as `jobs::build` does, and also for whatever the job uses that this runner lacks.
  Submission(jobs::JobSpec job, Settings settings);
  ~Submission();

  /// Throws as the constructor does if a live job would drop records unasked. Its tasks share no directory
  /// that could keep them by default.
  void require_places_for_drops() const;

  /// What `Plan.java` reads. It may hold passwords. The launcher is to write its outcome to `result_path`.
  [[nodiscard]] Value plan(const std::string& result_path) const;

  /// `counters` is an object with the sums over all subtasks.
  [[nodiscard]] RunSummary summary(const Value& counters) const;

 private:
  jobs::JobSpec job_;
  Settings settings_;
  std::unique_ptr<JobGraph> job_graph_;
};

}  // namespace tidemark::flink
