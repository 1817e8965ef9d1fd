#pragma once

#include <boost/describe/class.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::io::detail {

/// CRC-32, as gzip has it.
[[nodiscard]] std::uint32_t checksum(std::string_view bytes);

/// Knows a place in a file by the bytes just before it. The default is the start of any file.
struct Fingerprint {
  static constexpr std::size_t most_bytes = 1024;

  /// From the last of `bytes`, which end at `end` in their file.
  [[nodiscard]] static Fingerprint of(std::string_view bytes, std::uint64_t end);

  /// From up to `count` bytes of a file. Nothing if they cannot be read.
  [[nodiscard]] static std::optional<Fingerprint> of(const Descriptor& file, std::uint64_t end,
                                                     std::size_t count = most_bytes);

  [[nodiscard]] bool is_in(const Descriptor& file) const { return of(file, end, size) == *this; }

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;

  std::uint64_t end = 0;
  std::uint32_t size = 0;
  std::uint32_t crc = 0;
};
BOOST_DESCRIBE_STRUCT(Fingerprint, (), (end, size, crc))

}  // namespace tidemark::io::detail
