#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/transform.hpp"

namespace tidemark::io::detail {

/// `deflate` and `snappy` are bare. The others are in their usual frames.
enum class Packing : std::uint8_t { deflate, gzip, bzip2, xz, zstandard, lz4, snappy };

/// Decompresses one block that is whole in memory. Throws `BadInput`, with only the cause, if the block is
/// damaged or holds more than `max_record_size`.
[[nodiscard]] std::string unpack(Packing packing, std::string_view block);

/// As many of a file's first bytes as `packing_shown_by` needs.
inline constexpr std::size_t magic_size = 10;

[[nodiscard]] std::optional<Packing> packing_shown_by(std::string_view head);

/// By the path's last extension, in any case.
[[nodiscard]] std::optional<Packing> packing_named(std::string_view path);

/// Decompresses a file of any size. Null for the bare packings.
[[nodiscard]] std::unique_ptr<Transform> file_decompressor(Packing packing);

}  // namespace tidemark::io::detail
