#include "tidemark/io/detail/unpack.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <lz4frame.h>
#include <lzma.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>
#include <span>

#include "tidemark/error.hpp"
#include "tidemark/io/format.hpp"

namespace tidemark::io::detail {
namespace {

void require(bool sound) {
  if (!sound) throw BadInput("it cannot be decompressed");
}

void check_size(std::size_t size) {
  if (size > max_record_size) throw BadInput(fmt::format("it holds over {} MB", max_record_size >> 20U));
}

/// What one call of a library left.
struct Progress {
  std::size_t room;
  bool ended;
};

/// Calls `step(room)` with ever more room. Each library has all the input, so it fills the room or ends.
template <class Step>
std::string unpack_by(std::string_view block, Step step) {
  std::string bytes;
  for (std::size_t size = 4 * block.size() + 1024;; size *= 2) {
    const std::size_t used = bytes.size();
    bytes.resize(std::min(size, max_record_size + 1));
    const Progress progress = step(std::span(bytes).subspan(used));
    bytes.erase(bytes.size() - progress.room);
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

std::string from_zlib(std::string_view block, int window_bits) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(block.data()),
                  .avail_in = static_cast<uInt>(block.size())};
  const auto owner = ended_by(inflateInit2(&stream, window_bits) == Z_OK ? &stream : nullptr, inflateEnd);
  return unpack_by(block, [&](std::span<char> room) {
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
  return unpack_by(block, [&](std::span<char> room) {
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
  return unpack_by(block, [&](std::span<char> room) {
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
  return unpack_by(block, [&](std::span<char> room) {
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context.get(), &out, &in);
    require(ZSTD_isError(status) == 0);
    return Progress{out.size - out.pos, status == 0};
  });
}

std::string from_lz4(std::string_view block) {
  LZ4F_dctx* made = nullptr;
  LZ4F_createDecompressionContext(&made, LZ4F_VERSION);
  const auto context = ended_by(made, LZ4F_freeDecompressionContext);
  return unpack_by(block, [&](std::span<char> room) {
    std::size_t written = room.size();
    std::size_t read = block.size();
    const std::size_t status =
        LZ4F_decompress(context.get(), room.data(), &written, block.data(), &read, nullptr);
    require(LZ4F_isError(status) == 0);
    block.remove_prefix(read);
    return Progress{room.size() - written, status == 0};
  });
}

std::string from_snappy(std::string_view block) {
  std::size_t size = 0;
  require(snappy::GetUncompressedLength(block.data(), block.size(), &size));
  check_size(size);
  std::string bytes(size, '\0');
  require(snappy::RawUncompress(block.data(), block.size(), bytes.data()));
  return bytes;
}

}  // namespace

std::string unpack(Packing packing, std::string_view block) {
  switch (packing) {
    case Packing::deflate: return from_zlib(block, -MAX_WBITS);
    case Packing::gzip: return from_zlib(block, 16 + MAX_WBITS);
    case Packing::bzip2: return from_bzip2(block);
    case Packing::xz: return from_xz(block);
    case Packing::zstandard: return from_zstandard(block);
    case Packing::lz4: return from_lz4(block);
    case Packing::snappy: break;
  }
  return from_snappy(block);
}

}  // namespace tidemark::io::detail
