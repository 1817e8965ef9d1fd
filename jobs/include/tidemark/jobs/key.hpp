#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/detail/encoded_keys.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// Some fields of a row, seen as its key. It decodes to a row of those fields.
///
/// Values are one key if they print alike, and a whole number is one key with or without `.0`. So 1, 1.0 and
/// "1" are the same, while "01" and "1.10" keep their zeros. Keys sort as null, whole numbers, then the rest.
struct Key {
  const Row* row = nullptr;
  std::span<const std::size_t> positions;
};

/// Appends bytes that are equal for two values just when they are one key.
void encode_identity(const Value& value, Encoder& encoder);

/// Encodes the fields at these positions as a `Key`.
[[nodiscard]] tidemark::detail::KeyFunctions<Row> keys_at(const std::vector<std::size_t>& positions);

/// Appends the fields of an encoded `Key`, one to each vector.
void append_key(std::string_view key, std::span<io::detail::Vector> fields);

}  // namespace tidemark::jobs

template <>
struct tidemark::Codec<tidemark::jobs::Key> {
  static void encode(const jobs::Key& key, Encoder& encoder);
  static Row decode(Decoder& decoder);
};
