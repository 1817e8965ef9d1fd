#pragma once

#include <cstdint>
#include <string>

namespace tidemark::io::detail {

/// Seven bits a byte, the lowest first.
inline void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

/// Moves the sign to the lowest bit, where `read_varint` expects it.
[[nodiscard]] inline std::uint64_t zigzag(std::int64_t number) {
  return static_cast<std::uint64_t>(number) << 1U ^ (number < 0 ? ~0ULL : 0ULL);
}

}  // namespace tidemark::io::detail
