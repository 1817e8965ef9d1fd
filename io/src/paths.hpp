#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tidemark::io::detail {

enum class Compression : std::uint8_t { none, gzip, zstd };

[[nodiscard]] Compression compression_of(std::string_view path);

/// In lower case, with its dot, and before any `.gz` or `.zst`.
[[nodiscard]] std::string extension_of(std::string_view path);

}  // namespace tidemark::io::detail
