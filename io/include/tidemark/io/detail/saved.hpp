#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/codec.hpp"

namespace tidemark::io::detail {

/// Begins what a source or a sink keeps in a checkpoint. Later releases must still read each version.
struct Tag {
  std::string_view kind;
  std::uint8_t version = 1;
};

template <Encodable T>
[[nodiscard]] std::string to_saved(Tag tag, const T& value) {
  Encoder encoder;
  encoder.put_text(tag.kind);
  encoder.put_byte(tag.version);
  encode(value, encoder);
  return std::string(encoder.bytes());
}

/// Nothing if the bytes are of another kind. Throws `Error` if they are of another version.
template <Encodable T>
[[nodiscard]] std::optional<T> from_saved(Tag tag, std::string_view bytes) {
  Encoder kind;
  kind.put_text(tag.kind);
  if (!bytes.starts_with(kind.bytes())) return std::nullopt;
  Decoder decoder(bytes.substr(kind.size()));
  if (decoder.get_byte() != tag.version) {
    throw Error("the checkpoint of a " + std::string(tag.kind) +
                " is from a newer release; upgrade Tidemark");
  }
  return decode<T>(decoder);
}

}  // namespace tidemark::io::detail
