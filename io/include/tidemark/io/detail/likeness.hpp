#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tidemark/detail/missing_fields.hpp"

namespace tidemark::io::detail {

/// Of `name` to the `nearest_name` among the candidates.
[[nodiscard]] tidemark::detail::Likeness likeness_of(std::string_view name,
                                                     std::span<const std::string> candidates);

}  // namespace tidemark::io::detail
