#pragma once

#include <string_view>

#include "tidemark/jobs/job.hpp"

// The keys of each part of a job file, for its reader and its schema alike.

namespace tidemark::jobs {

[[nodiscard]] inline Options keys_of(SourceSpec& source) { return options(source); }

[[nodiscard]] inline Options keys_of(JobSpec& job) { return options(job); }

/// A step also has `join` and `lookup`, which have keys of their own.
template <class StepOrSink>
[[nodiscard]] Options keys_of(StepOrSink& part) {
  Options keys = options(part);
  keys.insert(keys.begin(), from_option(part.from));
  return keys;
}

/// Whether the values are like `NAME=VALUE`, and so may be written as a mapping.
[[nodiscard]] inline bool takes_names(const Option& option) {
  return option.repeatable && option.value.find('=') != std::string_view::npos;
}

/// The pattern for the name of a source, a step or a sink. It has no dot, which joins names.
inline constexpr const char* part_name_pattern = R"(^[^.\[\]=]+$)";

}  // namespace tidemark::jobs
