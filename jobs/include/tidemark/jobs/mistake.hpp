#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/error.hpp"

namespace tidemark::jobs {

/// A place in a job file, counted from 1. What was set from outside the file is on line 0.
struct Mark {
  int line = 0;
  int column = 0;

  friend bool operator==(const Mark&, const Mark&) = default;
};

struct Mistake {
  Mark mark;
  std::string key;  ///< Such as `steps.visits.window`.
  std::string message;

  friend bool operator==(const Mistake&, const Mistake&) = default;
};

/// Where a job was written down.
struct JobFile {
  std::string path;

  /// The place of each key, such as `steps.visits.agg`, and of each of its values, such as
  /// `steps.visits.agg[0]`.
  std::map<std::string, Mark, std::less<>> marks;

  /// The mistakes that were found while reading the file. `build` reports them along with its own.
  std::vector<Mistake> mistakes;

  /// A program gave the job, or some of it, as arguments such as `watermark_delay`. It may then have no path.
  bool has_arguments = false;
};

/// `message`, in which options are flags. If there is a file, they become its keys.
[[nodiscard]] std::string in_terms_of(const std::optional<JobFile>& file, std::string message);

/// All that is wrong with a job.
class InvalidJob : public InvalidPipeline {
 public:
  /// There must be at least one. The first is the `what()`.
  explicit InvalidJob(std::vector<std::string> lines)
      : InvalidPipeline(lines.at(0)), lines_(std::move(lines)) {}

  /// A line for each mistake, in the order of the file.
  [[nodiscard]] const std::vector<std::string>& lines() const noexcept { return lines_; }

 private:
  std::vector<std::string> lines_;
};

}  // namespace tidemark::jobs
