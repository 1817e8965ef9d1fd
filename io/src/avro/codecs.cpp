#include "avro/codecs.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "avro/cursor.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/compression.hpp"

namespace tidemark::io::detail::avro {
namespace {

std::string from_null(std::string_view block) { return std::string(block); }

template <Compression compression>
std::string from(std::string_view block) try {
  return decompress_block(compression, block);
} catch (const BadInput& cause) {
  throw Malformed(cause.what());
}

/// Avro follows the compressed bytes with a checksum of the original ones.
std::string from_snappy(std::string_view block) {
  const std::string_view compressed = block.substr(0, block.size() - std::min<std::size_t>(block.size(), 4));
  std::string bytes = from<Compression::snappy>(compressed);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
      big_endian(block.substr(compressed.size()))) {
    throw Malformed("its checksum is wrong");
  }
  return bytes;
}

}  // namespace

Decompress decompressor_named(std::string_view codec) {
  if (codec == "null") return from_null;
  if (codec == "deflate") return from<Compression::deflate>;
  if (codec == "snappy") return from_snappy;
  if (codec == "zstandard") return from<Compression::zstandard>;
  if (codec == "bzip2") return from<Compression::bzip2>;
  if (codec == "xz") return from<Compression::xz>;
  throw BadInput(
      fmt::format("the codec {} is unknown; write the file with deflate, snappy, zstandard, bzip2 or xz",
                  in_quotes(codec)));
}

}  // namespace tidemark::io::detail::avro
