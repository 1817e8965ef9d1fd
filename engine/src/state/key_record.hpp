#pragma once

#include <string_view>

#include "state/key.hpp"
#include "tidemark/bytes.hpp"

namespace tidemark::detail {

/// All that a shard has for one key, as bytes. With no body it says that the key is gone.
struct KeyRecord {
  KeyView key;
  std::string_view body;

  void write(Encoder& out) const {
    out.put_count(key.size - key.identity_size);
    out.put_blob(key.bytes());
    out.put_blob(body);
  }

  /// The result is a view of the decoder's bytes.
  [[nodiscard]] static KeyRecord read(Decoder& in);
};

}  // namespace tidemark::detail
