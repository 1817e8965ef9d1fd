#pragma once

#include <cstdint>
#include <string_view>

#include "keys/key.hpp"
#include "tidemark/bytes.hpp"

namespace tidemark::detail {

/// All that a shard has for one key, as bytes. A record with no body says that the key is gone.
struct KeyRecord {
  KeyView key;
  std::string_view body;
  bool is_patch = false;  ///< See `patch.hpp`. Only a checkpoint's segments have such records.

  /// The flag is stored in the bit above the size of the key's spelling.
  static constexpr std::uint64_t patch_flag = std::uint64_t{1} << 32U;

  void write(Encoder& out) const {
    out.put_count((key.size - key.identity_size) | (is_patch ? patch_flag : 0));
    out.put_blob(key.bytes());
    out.put_blob(body);
  }

  /// Reads a record, which is a view of the decoder's bytes.
  [[nodiscard]] static KeyRecord read(Decoder& in);
};

}  // namespace tidemark::detail
