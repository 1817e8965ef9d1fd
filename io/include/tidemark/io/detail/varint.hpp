#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Integers of variable length, as Avro, Kafka, Protobuf and recordings write them: seven bits a byte, the
// lowest first, with the top bit set in each byte but the last.
namespace tidemark::io::detail {

/// Moves a number's sign to its lowest bit, so that a small negative number has few bytes too.
[[nodiscard]] constexpr std::uint64_t zigzag(std::int64_t number) {
  return static_cast<std::uint64_t>(number) << 1U ^ (number < 0 ? ~0ULL : 0ULL);
}

/// The inverse of `zigzag`.
[[nodiscard]] constexpr std::int64_t from_zigzag(std::uint64_t bits) {
  return static_cast<std::int64_t>(bits >> 1U ^ -(bits & 1U));
}

inline void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

/// Reads what `put_varint` wrote. Gives nothing if the number has over 64 bits.
template <class NextByte>
[[nodiscard]] std::optional<std::uint64_t> read_unsigned_varint(NextByte next_byte) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = next_byte();
    if (shift == 63 && byte > 1) return std::nullopt;
    bits |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return bits;
  }
}

/// Reads a signed number that was written as its `zigzag`. Gives nothing if it has over 64 bits.
template <class NextByte>
[[nodiscard]] std::optional<std::int64_t> read_varint(NextByte next_byte) {
  const std::optional<std::uint64_t> bits = read_unsigned_varint(next_byte);
  return bits ? std::optional{from_zigzag(*bits)} : std::nullopt;
}

}  // namespace tidemark::io::detail
