#include "avro/codecs.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <lzma.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>
#include <span>

#include "avro/cursor.hpp"
#include "text.hpp"

namespace tidemark::io::detail::avro {
namespace {

void require(bool sound) {
  if (!sound) throw Malformed("it cannot be decompressed");
}

void check_size(std::size_t size) {
  if (size > max_record_size) throw Malformed(fmt::format("it holds over {} MB", max_record_size >> 20U));
}

/// What one call of a library left.
struct Progress {
  std::size_t room;
  bool ended;
};

/// Calls `step(room)` with ever more room. Each library has all the input, so it fills the room or ends.
template <class Step>
std::string unpack(std::string_view block, Step step) {
  std::string bytes;
  for (std::size_t size = 4 * block.size() + 1024;; size *= 2) {
    const std::size_t used = bytes.size();
    bytes.resize(std::min(size, max_record_size + 1));
    const Progress progress = step(std::span(bytes).subspan(used));
    bytes.resize(bytes.size() - progress.room);
    check_size(bytes.size());
    if (progress.ended) return bytes;
    require(progress.room == 0);
  }
}

template <class Stream, class End>
auto ended_by(Stream* stream, End end) {
  if (!stream) throw std::bad_alloc();
  return std::unique_ptr<Stream, End>(stream, end);
}

std::string from_null(std::string_view block) { return std::string(block); }

std::string from_deflate(std::string_view block) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(block.data()),
                  .avail_in = static_cast<uInt>(block.size())};
  const auto owner = ended_by(inflateInit2(&stream, -MAX_WBITS) == Z_OK ? &stream : nullptr, inflateEnd);
  return unpack(block, [&](std::span<char> room) {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    require(status == Z_OK || status == Z_STREAM_END);
    return Progress{stream.avail_out, status == Z_STREAM_END};
  });
}

std::string from_bzip2(std::string_view block) {
  bz_stream stream{.next_in = const_cast<char*>(block.data()),
                   .avail_in = static_cast<unsigned>(block.size())};
  const auto owner =
      ended_by(BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK ? &stream : nullptr, BZ2_bzDecompressEnd);
  return unpack(block, [&](std::span<char> room) {
    stream.next_out = room.data();
    stream.avail_out = static_cast<unsigned>(room.size());
    const int status = BZ2_bzDecompress(&stream);
    require(status == BZ_OK || status == BZ_STREAM_END);
    return Progress{stream.avail_out, status == BZ_STREAM_END};
  });
}

std::string from_xz(std::string_view block) {
  constexpr std::uint64_t most_memory = std::uint64_t{80} << 20U;  // The highest preset needs 65 MB.
  lzma_stream stream{.next_in = reinterpret_cast<const std::uint8_t*>(block.data()),
                     .avail_in = block.size()};
  const auto owner =
      ended_by(lzma_stream_decoder(&stream, most_memory, 0) == LZMA_OK ? &stream : nullptr, lzma_end);
  return unpack(block, [&](std::span<char> room) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(room.data());
    stream.avail_out = room.size();
    const lzma_ret status = lzma_code(&stream, LZMA_RUN);
    require(status == LZMA_OK || status == LZMA_STREAM_END);
    return Progress{stream.avail_out, status == LZMA_STREAM_END};
  });
}

std::string from_zstandard(std::string_view block) {
  const auto context = ended_by(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer in{block.data(), block.size(), 0};
  return unpack(block, [&](std::span<char> room) {
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context.get(), &out, &in);
    require(ZSTD_isError(status) == 0);
    return Progress{out.size - out.pos, status == 0};
  });
}

/// Avro follows the compressed bytes with a checksum of the original ones.
std::string from_snappy(std::string_view block) {
  require(block.size() >= 4);
  const std::string_view packed = block.substr(0, block.size() - 4);
  std::size_t size = 0;
  require(snappy::GetUncompressedLength(packed.data(), packed.size(), &size));
  check_size(size);
  std::string bytes(size, '\0');
  require(snappy::RawUncompress(packed.data(), packed.size(), bytes.data()));
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size) !=
      big_endian(block.substr(packed.size()))) {
    throw Malformed("its checksum is wrong");
  }
  return bytes;
}

}  // namespace

Decompress decompressor_named(std::string_view codec) {
  if (codec == "null") return from_null;
  if (codec == "deflate") return from_deflate;
  if (codec == "snappy") return from_snappy;
  if (codec == "zstandard") return from_zstandard;
  if (codec == "bzip2") return from_bzip2;
  if (codec == "xz") return from_xz;
  throw BadInput(
      fmt::format("the codec {} is unknown; write the file with deflate, snappy, zstandard, bzip2 or xz",
                  in_quotes(codec)));
}

}  // namespace tidemark::io::detail::avro
