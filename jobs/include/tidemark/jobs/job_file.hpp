#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/yaml.hpp"

namespace tidemark::jobs {

/// Gives the value of a variable, if it is set.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// Reads the job file that docs/jobs.md describes. Each of `settings` is `KEY=VALUE`, as for `--set`.
///
/// Throws `InvalidPipeline` if the file cannot be read or is not YAML. Other mistakes stay in the job, and
/// `build` reports them together with its own.
[[nodiscard]] JobSpec read_job(const std::string& path, const std::vector<std::string>& settings,
                               const Environment& environment);

// The steps of that `read_job`, for a program that has its own document.

/// The one document of the job file at `path`. Throws `InvalidPipeline`.
[[nodiscard]] YamlNode load_document(const std::string& path);

/// Applies `KEY.KEY=VALUE`. No value removes the key. Throws `InvalidPipeline`.
void apply_setting(YamlNode& document, std::string_view setting);

/// The job that a document describes. `file` says where it was written, and gains its marks and mistakes.
[[nodiscard]] JobSpec read_job(const YamlNode& document, JobFile file, const Environment& environment);

/// `text` with the values of `${NAME}` and `${NAME:-DEFAULT}`. Throws `InvalidPipeline`.
[[nodiscard]] std::string with_variables(std::string_view text, const Environment& environment);

/// The JSON Schema of job files, for editors.
[[nodiscard]] std::string job_schema();

}  // namespace tidemark::jobs
