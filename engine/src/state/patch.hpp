#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "tidemark/detail/byte_log.hpp"

// A patch is a key's body in terms of the one before it, for a key with long logs. It is a series of parts:
// a blob of new bytes, and then the offset and the size of some bytes of the earlier body.

namespace tidemark::detail {

/// Encodes one key's body at a time for a checkpoint, without the bytes that its last record already has.
class PatchWriter final : public LogWriter {
 public:
  struct Body {
    std::string_view bytes;
    bool is_patch;
  };

  /// Begins a body, and returns the encoder to save the key with.
  [[nodiscard]] Encoder& begin();

  /// Returns the body, which lasts until the next `begin`.
  [[nodiscard]] Body finish();

  void put(const ByteLog& log, Encoder& out) override;

 private:
  void end_part(std::size_t offset, std::size_t size);

  Encoder new_bytes_;
  Encoder parts_;
  std::size_t size_of_parts_ = 0;  ///< The size of the parts so far, in the body that they stand for.
};

/// A body in pieces, so that a long series of patches copies each byte once.
using Pieces = std::vector<std::string_view>;

/// Applies a patch. The result has views of the bytes of both arguments. Throws `Error` if the patch does not
/// fit.
[[nodiscard]] Pieces patched(const Pieces& earlier, std::string_view patch);

}  // namespace tidemark::detail
