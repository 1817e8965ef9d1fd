#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tidemark/io/format.hpp"

namespace tidemark::jobs {

class ResolvedSource;

inline constexpr std::size_t sampled_records = 100;
inline constexpr std::size_t searched_records = 100'000;

using FieldNames = std::set<std::string, std::less<>>;

struct FieldSample {
  FieldNames names;
  FieldNames unread_maps;  ///< Parquet's, whose keys are not yet among the names.
};

/// The names and dotted paths in the first records of the input. Nothing if there are no such records,
/// if looking at them would use them up, or if they are messages, which a later run may not find the same.
[[nodiscard]] std::optional<FieldSample> sample_field_names(const ResolvedSource& resolved);

/// Adds the keys in the first records of any unread map that `path` leads into.
void sample_keys_towards(const ResolvedSource& resolved, const std::string& path, FieldSample& sample);

/// Whether a field that the sample lacks is unlike all the names there that are not `wanted`.
[[nodiscard]] bool may_be_optional(const std::string& name, FieldNames names,
                                   const std::vector<Field>& wanted);

/// Whether one of the `searched_records` has a value for the field. The input must have a sample. Throws
/// `InvalidPipeline` as a run would, if it is certain that none ever will.
[[nodiscard]] bool search_for_field(const ResolvedSource& resolved, const std::string& name);

}  // namespace tidemark::jobs
