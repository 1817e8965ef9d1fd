#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/jobs/job_file.hpp"

namespace tidemark::jobs {

/// A value in a job file.
struct Node {
  enum class Kind : std::uint8_t { empty, text, list, mapping };

  Kind kind = Kind::empty;
  Mark mark;
  std::string text;
  std::vector<Node> children;

  // In a mapping.
  std::string key;
  Mark key_mark;
  bool is_implied = false;  ///< It is there only because a setting names a key inside it.

  [[nodiscard]] bool is_from_file() const { return mark.line > 0; }
};

/// The file's one document, with aliases and `<<` resolved. Throws `InvalidPipeline`.
[[nodiscard]] Node load_document(const std::string& path);

/// Applies `KEY.KEY=VALUE`. No value removes the key. Throws `InvalidPipeline`.
void apply_setting(Node& document, std::string_view setting);

/// The job that a document describes. `file` says where it was written, and gains its marks and mistakes.
[[nodiscard]] JobSpec read_job(const Node& document, JobFile file, const Environment& environment);

/// `text` with the values of `${NAME}` and `${NAME:-DEFAULT}`. Throws `InvalidPipeline`.
[[nodiscard]] std::string with_variables(std::string_view text, const Environment& environment);

}  // namespace tidemark::jobs
