#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

/// What is wrong with one job. A job file is checked to its end, while flags are refused at the first
/// mistake.
class Mistakes {
 public:
  /// `job` must outlive this.
  explicit Mistakes(const JobSpec& job);

  /// Throws `InvalidJob` if there are any.
  void raise() const;

  /// Passes warnings on to the job's `on_notice`. It may outlive this.
  [[nodiscard]] const Notify& notify() const { return notify_; }

 private:
  friend class Diagnostics;

  const std::optional<JobFile>& file_;
  Notify notify_;
  std::vector<Mistake> found_;
};

/// Takes the mistakes and warnings of one part of a job, or of one of its options. Messages name options as
/// flags, and are respelled for a job file.
class Diagnostics {
 public:
  /// `key` is such as `steps.visits`.
  Diagnostics(Mistakes& mistakes, std::string key) : mistakes_(&mistakes), key_(std::move(key)) {}

  [[nodiscard]] Diagnostics at(std::string_view option) const;

  /// One of the values of a repeatable option.
  [[nodiscard]] Diagnostics at(std::string_view option, std::size_t index) const;

  /// `message` must make sense without the option's name before it.
  void add(const std::string& message) const;
  void require(bool holds, std::string_view message) const;
  /// Passes a notice on. For a job file it gains its line, and is then always a warning.
  void warn(Notice notice) const;

  /// Calls `action`, and takes its `InvalidPipeline` for a mistake here. Returns whether there was none.
  bool attempt(const std::function<void()>& action) const;

  /// Whether there is no mistake in this part, or in anything within it.
  [[nodiscard]] bool is_clear() const;

  /// Whether the job file's keys and values for this part were all understood.
  [[nodiscard]] bool was_read() const;

  /// What a message about something else calls this part: `--output`, or `sinks.table.output`.
  [[nodiscard]] std::string name() const;

 private:
  [[nodiscard]] Mistake mistake(const std::string& message) const;
  [[nodiscard]] bool covers_any(const std::vector<Mistake>& mistakes) const;
  void refused(std::string_view message) const;

  Mistakes* mistakes_;
  std::string key_;
  std::string option_;
};

/// `steps.visits.agg` for `steps.visits.agg[0]`.
[[nodiscard]] std::string without_indexes(std::string key);

[[nodiscard]] Diagnostics diagnostics_for(const SourceSpec& source, Mistakes& mistakes);
[[nodiscard]] Diagnostics diagnostics_for(const StepSpec& step, Mistakes& mistakes);
[[nodiscard]] Diagnostics diagnostics_for(const SinkSpec& sink, Mistakes& mistakes);

}  // namespace tidemark::jobs
