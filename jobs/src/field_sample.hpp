#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>

namespace tidemark::jobs {

class Origin;

inline constexpr std::size_t sampled_records = 100;

using FieldNames = std::set<std::string, std::less<>>;

/// The names and dotted paths in the first records of the first input. Nothing if there are no such records,
/// if looking at them would use them up, or if they are messages, which a later run may not find the same.
[[nodiscard]] std::optional<FieldNames> sample_field_names(const Origin& origin);

}  // namespace tidemark::jobs
