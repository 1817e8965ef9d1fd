#pragma once

#include <string_view>

#include "tidemark/io/format.hpp"

namespace tidemark::io::detail {

/// The format of the input with this name.
[[nodiscard]] Format format_for(std::string_view name, const FormatOptions& options);

/// Throws `InvalidPipeline` if they do not go together.
void check_options(const FormatOptions& options);

}  // namespace tidemark::io::detail
