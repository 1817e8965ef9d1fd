#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "tidemark/jobs/job.hpp"

namespace tidemark::jobs {

inline constexpr std::size_t sampled_records = 100;

using FieldNames = std::set<std::string, std::less<>>;

/// The names and dotted paths in the first records of the first input. Nothing if there are no such records,
/// or if looking at them would use them up.
[[nodiscard]] std::optional<FieldNames> sample_field_names(const SourceSpec& source);

}  // namespace tidemark::jobs
