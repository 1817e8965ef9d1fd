#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tidemark::io::detail {

/// `deflate` and `snappy` are bare. The others are in their usual frames.
enum class Packing : std::uint8_t { deflate, gzip, bzip2, xz, zstandard, lz4, snappy };

/// Decompresses one block that is whole in memory. Throws `BadInput`, with only the cause, if the block is
/// damaged or holds more than `max_record_size`.
[[nodiscard]] std::string unpack(Packing packing, std::string_view block);

}  // namespace tidemark::io::detail
