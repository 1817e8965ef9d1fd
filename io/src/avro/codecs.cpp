#include "avro/codecs.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "avro/cursor.hpp"
#include "text.hpp"
#include "tidemark/io/detail/unpack.hpp"

namespace tidemark::io::detail::avro {
namespace {

std::string from_null(std::string_view block) { return std::string(block); }

template <Packing packing>
std::string from(std::string_view block) try {
  return unpack(packing, block);
} catch (const BadInput& cause) {
  throw Malformed(cause.what());
}

/// Avro follows the compressed bytes with a checksum of the original ones.
std::string from_snappy(std::string_view block) {
  const std::string_view packed = block.substr(0, block.size() - std::min<std::size_t>(block.size(), 4));
  std::string bytes = from<Packing::snappy>(packed);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
      big_endian(block.substr(packed.size()))) {
    throw Malformed("its checksum is wrong");
  }
  return bytes;
}

}  // namespace

Decompress decompressor_named(std::string_view codec) {
  if (codec == "null") return from_null;
  if (codec == "deflate") return from<Packing::deflate>;
  if (codec == "snappy") return from_snappy;
  if (codec == "zstandard") return from<Packing::zstandard>;
  if (codec == "bzip2") return from<Packing::bzip2>;
  if (codec == "xz") return from<Packing::xz>;
  throw BadInput(
      fmt::format("the codec {} is unknown; write the file with deflate, snappy, zstandard, bzip2 or xz",
                  in_quotes(codec)));
}

}  // namespace tidemark::io::detail::avro
