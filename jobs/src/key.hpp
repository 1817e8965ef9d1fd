#pragma once

#include <cstddef>
#include <span>

#include "tidemark/codec.hpp"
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

}  // namespace tidemark::jobs

template <>
struct tidemark::Codec<tidemark::jobs::Key> {
  static void encode(const jobs::Key& key, Encoder& encoder);
  static Row decode(Decoder& decoder);
};
