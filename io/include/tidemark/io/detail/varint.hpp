#pragma once

#include <cstdint>
#include <optional>

namespace tidemark::io::detail {

/// An integer as Avro and Kafka write it: seven bits a byte, the lowest first, with the sign in the very
/// lowest. Gives nothing if it has over 64 bits.
template <class NextByte>
[[nodiscard]] std::optional<std::int64_t> read_varint(NextByte next_byte) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = next_byte();
    if (shift == 63 && byte > 1) return std::nullopt;
    bits |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return static_cast<std::int64_t>(bits >> 1U ^ -(bits & 1U));
  }
}

}  // namespace tidemark::io::detail
