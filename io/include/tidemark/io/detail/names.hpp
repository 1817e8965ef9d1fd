#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/detail/missing_fields.hpp"

namespace tidemark {

/// The candidate that `name` is most likely a misspelling of, if any is near enough. Ties go to the first.
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view name,
                                                      std::span<const std::string> candidates);

/// The remedy for an unknown name: `did you mean "x"?`, or else a list of the candidates.
[[nodiscard]] std::string suggest_name(std::string_view name, std::span<const std::string> candidates);

namespace io::detail {

/// How closely `name` resembles its `nearest_name` among the candidates.
[[nodiscard]] tidemark::detail::Likeness likeness_of(std::string_view name,
                                                     std::span<const std::string> candidates);

/// Renames a record's field whose name an output has given to a column of its own: `count` becomes
/// `input_count`, and `_key` becomes `input_key`. Callers repeat it until the name is free.
inline void add_input_prefix(std::string& name) {
  name.insert(0, name.starts_with('_') ? "input" : "input_");
}

}  // namespace io::detail
}  // namespace tidemark
