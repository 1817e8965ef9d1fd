#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/byte_stream.hpp"

namespace tidemark::io::detail {

/// `deflate` and `snappy` are bare. The others are in their usual frames.
enum class Compression : std::uint8_t { deflate, gzip, bzip2, xz, zstandard, lz4, snappy };

/// Decompresses one block that is whole in memory. Throws `BadInput`, with only the cause, if the block is
/// damaged or holds more than `max_record_size`.
[[nodiscard]] std::string decompress_block(Compression compression, std::string_view block);

/// As many of a file's first bytes as `compression_shown_by` needs.
inline constexpr std::size_t magic_size = 10;

[[nodiscard]] std::optional<Compression> compression_shown_by(std::string_view head);

/// By the path's last extension, in any case.
[[nodiscard]] std::optional<Compression> compression_named(std::string_view path);

/// Decompresses a file of any size. Null for the bare compressions.
[[nodiscard]] std::unique_ptr<ByteTransform> file_decompressor(Compression compression);

}  // namespace tidemark::io::detail
