#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "keys/key.hpp"

namespace tidemark::detail {

/// Hashes an encoded key. The hash decides the key's group in stored state too, so it must never change.
inline KeyView hashed_key(std::string_view bytes, std::size_t identity_size) {
  return {XXH3_64bits(bytes.data(), identity_size), bytes.data(), static_cast<std::uint32_t>(bytes.size()),
          static_cast<std::uint32_t>(identity_size)};
}

}  // namespace tidemark::detail
