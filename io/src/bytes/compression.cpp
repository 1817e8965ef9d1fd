#include "tidemark/io/detail/compression.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <lz4frame.h>
#include <lzma.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <span>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/paths.hpp"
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
std::string decompress_by(std::string_view block, Step step) {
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
  return decompress_by(block, [&](std::span<char> room) {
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
  return decompress_by(block, [&](std::span<char> room) {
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
  return decompress_by(block, [&](std::span<char> room) {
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
  return decompress_by(block, [&](std::span<char> room) {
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
  return decompress_by(block, [&](std::span<char> room) {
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

struct FramedCompression {
  Compression compression;
  std::string_view extension;
  std::string_view magic;
};

constexpr auto framed_compressions = std::to_array<FramedCompression>({
    {Compression::gzip, ".gz", "\x1F\x8B\x08"},
    {Compression::zstandard, ".zst", "\x28\xB5\x2F\xFD"},
    {Compression::bzip2, ".bz2", "BZh"},
    {Compression::xz, ".xz", "\xFD\x37zXZ"},
    {Compression::lz4, ".lz4", "\x04\x22\x4D\x18"},
});

/// Text can start with `BZh` too, so the mark of the first block, or of the end, must follow.
bool has_bzip2_mark(std::string_view head) {
  const std::string_view mark = head.substr(std::min<std::size_t>(head.size(), 4), 6);
  return mark == "1AY&SY" || mark == "\x17rE8P\x90";
}

}  // namespace

std::string decompress_block(Compression compression, std::string_view block) {
  switch (compression) {
    case Compression::deflate: return from_zlib(block, -MAX_WBITS);
    case Compression::gzip: return from_zlib(block, 16 + MAX_WBITS);
    case Compression::bzip2: return from_bzip2(block);
    case Compression::xz: return from_xz(block);
    case Compression::zstandard: return from_zstandard(block);
    case Compression::lz4: return from_lz4(block);
    case Compression::snappy: break;
  }
  return from_snappy(block);
}

std::optional<Compression> compression_shown_by(std::string_view head) {
  for (const auto& [compression, extension, magic] : framed_compressions) {
    if (head.starts_with(magic) && (compression != Compression::bzip2 || has_bzip2_mark(head)))
      return compression;
  }
  return std::nullopt;
}

std::optional<Compression> compression_named(std::string_view path) {
  const auto* const named =
      std::ranges::find(framed_compressions, last_extension(path), &FramedCompression::extension);
  return named == framed_compressions.end() ? std::nullopt : std::optional{named->compression};
}

}  // namespace tidemark::io::detail
