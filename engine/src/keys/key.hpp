#pragma once

#include <boost/endian/conversion.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tidemark/bytes.hpp"

namespace tidemark::detail {

/// Keys fall into this many groups, by the top byte of their XXH3 hash. A shard owns a range of groups.
inline constexpr std::size_t key_groups = 256;

constexpr std::size_t group_of(std::uint64_t hash) { return hash >> 56U; }

/// The tag is the part of a hash by which a shard finds the key.
constexpr std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash); }

constexpr std::size_t shard_of(std::uint64_t hash, std::size_t shards) {
  return group_of(hash) * shards / key_groups;
}

/// A key's first bytes as numbers that sort as they do, and so settle most comparisons.
using KeyPrefix = std::array<std::uint64_t, 2>;

inline KeyPrefix prefix_at(const char* padded) {
  const ShortBytes words = short_bytes_at(padded);
  return {boost::endian::big_to_native(words[0]), boost::endian::big_to_native(words[1])};
}

inline KeyPrefix prefix_of(std::string_view key) {
  std::array<char, sizeof(KeyPrefix)> padded{};
  key.copy(padded.data(), padded.size());
  return prefix_at(padded.data());
}

/// An encoded key. Only its first part, the identity, is hashed and compared. The rest is its spelling.
struct KeyView {
  std::uint64_t hash = 0;
  const char* data = nullptr;
  std::uint32_t size = 0;
  std::uint32_t identity_size = 0;

  [[nodiscard]] std::string_view bytes() const { return {data, size}; }
  [[nodiscard]] std::string_view identity() const { return {data, identity_size}; }
};

}  // namespace tidemark::detail
