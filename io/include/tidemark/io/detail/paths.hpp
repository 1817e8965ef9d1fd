#pragma once

#include <string>
#include <string_view>

namespace tidemark::io::detail {

/// In lower case, with its dot.
[[nodiscard]] std::string last_extension(std::string_view path);

/// The same, but before any that names a compression.
[[nodiscard]] std::string extension_of(std::string_view path);

}  // namespace tidemark::io::detail
