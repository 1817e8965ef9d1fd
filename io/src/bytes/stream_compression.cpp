// Calls the libraries directly, as Boost.Iostreams takes a cut-off zstd archive for a whole one.

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <limits>
#include <new>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/compression.hpp"

namespace tidemark::io::detail {
namespace {

[[noreturn]] void refuse_damaged(std::string_view kind, std::string_view cause) {
  throw BadInput(fmt::format(
      "the {0} data is damaged ({1}); get a whole copy, or rename the file if it is not {0}", kind, cause));
}

[[noreturn]] void refuse_cut_off(std::string_view kind) {
  throw BadInput(fmt::format("the {} data is cut off; get a whole copy of the file", kind));
}

constexpr int gzip_window = 16 + MAX_WBITS;

int run_zlib(int (*function)(z_streamp, int), z_stream& stream, std::string_view& in, std::span<char>& out,
             int flush) {
  constexpr std::size_t most = std::numeric_limits<uInt>::max();
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(std::min(most, in.size()));
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(std::min(most, out.size()));
  const int status = function(&stream, flush);
  in.remove_prefix(reinterpret_cast<const char*>(stream.next_in) - in.data());
  out = out.subspan(reinterpret_cast<char*>(stream.next_out) - out.data());
  return status;
}

/// ISA-L inflates several times as fast as zlib. But zlib reads each member's header, since ISA-L 2.30 loses
/// its place in one that comes in pieces.
class Gunzip final : public ByteTransform {
 public:
  Gunzip() {
    if (inflateInit2(&header_, gzip_window) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&header_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (part_ == Part::between_members) {
      if (in.empty()) return last;
      inflateReset(&header_);
      part_ = Part::header;
    }
    const std::size_t before = in.size() + out.size();
    if (part_ == Part::header) read_header(in, out);
    if (part_ == Part::body) read_body(in, out);
    if (last && part_ != Part::between_members && in.size() + out.size() == before) refuse_cut_off("gzip");
    return false;
  }

 private:
  enum class Part : std::uint8_t { header, body, between_members };

  void read_header(std::string_view& in, std::span<char>& out) {
    const int status = run_zlib(inflate, header_, in, out, Z_BLOCK);
    if (status != Z_OK && status != Z_BUF_ERROR)
      refuse_damaged("gzip", header_.msg ? header_.msg : zError(status));
    constexpr int before_a_block = 128;
    if ((header_.data_type & before_a_block) == 0) return;
    isal_inflate_init(&body_);
    body_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    part_ = Part::body;
  }

  void read_body(std::string_view& in, std::span<char>& out) {
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    const auto given = static_cast<std::uint32_t>(std::min(most, in.size()));
    const auto room = static_cast<std::uint32_t>(std::min(most, out.size()));
    body_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(in.data()));
    body_.avail_in = given;
    body_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    body_.avail_out = room;
    const int status = isal_inflate(&body_);
    if (status < 0)
      refuse_damaged("gzip",
                     status == ISAL_INCORRECT_CHECKSUM ? "incorrect data check" : "it cannot be decoded");
    in.remove_prefix(given - body_.avail_in);
    out = out.subspan(room - body_.avail_out);
    if (body_.block_state == ISAL_BLOCK_FINISH) part_ = Part::between_members;
  }

  z_stream header_{};
  inflate_state body_{};
  Part part_ = Part::header;
};

class Gzip final : public ByteTransform {
 public:
  Gzip() {
    // Compression runs on one thread, so it takes the best of zlib's fast levels.
    if (deflateInit2(&stream_, 3, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~Gzip() override { deflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    return run_zlib(deflate, stream_, in, out, last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

template <class Call>
std::size_t run_zstd(std::string_view& in, std::span<char>& out, Call call) {
  ZSTD_inBuffer from{in.data(), in.size(), 0};
  ZSTD_outBuffer to{out.data(), out.size(), 0};
  const std::size_t result = call(&to, &from);
  in.remove_prefix(from.pos);
  out = out.subspan(to.pos);
  return result;
}

class Unzstd final : public ByteTransform {
 public:
  Unzstd() {
    if (!context_) throw std::bad_alloc();
  }
  ~Unzstd() override { ZSTD_freeDCtx(context_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (between_frames_ && in.empty()) return last;
    const std::size_t before = in.size() + out.size();
    const std::size_t result =
        run_zstd(in, out, [&](auto* to, auto* from) { return ZSTD_decompressStream(context_, to, from); });
    if (ZSTD_isError(result) != 0) refuse_damaged("zstd", ZSTD_getErrorName(result));
    between_frames_ = result == 0;
    if (last && !between_frames_ && in.size() + out.size() == before) refuse_cut_off("zstd");
    return false;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
  bool between_frames_ = false;
};

class Zstd final : public ByteTransform {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~Zstd() override { ZSTD_freeCCtx(context_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const std::size_t result = run_zstd(in, out, [&](auto* to, auto* from) {
      return ZSTD_compressStream2(context_, to, from, last ? ZSTD_e_end : ZSTD_e_continue);
    });
    if (ZSTD_isError(result) != 0) throw Error(fmt::format("zstd failed: {}", ZSTD_getErrorName(result)));
    return last && result == 0;
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

class Bunzip2 final : public ByteTransform {
 public:
  ~Bunzip2() override { BZ2_bzDecompressEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (between_streams_) {
      if (in.empty() && last && stream_.state == nullptr) refuse_cut_off("bzip2");
      if (in.empty()) return last;
      BZ2_bzDecompressEnd(&stream_);
      if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    constexpr std::size_t most = std::numeric_limits<unsigned>::max();
    const std::size_t before = in.size() + out.size();
    stream_.next_in = const_cast<char*>(in.data());
    stream_.avail_in = static_cast<unsigned>(std::min(most, in.size()));
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<unsigned>(std::min(most, out.size()));
    const int status = BZ2_bzDecompress(&stream_);
    in.remove_prefix(stream_.next_in - in.data());
    out = out.subspan(stream_.next_out - out.data());
    if (status != BZ_OK && status != BZ_STREAM_END) refuse_damaged("bzip2", "it cannot be decoded");
    between_streams_ = status == BZ_STREAM_END;
    if (last && !between_streams_ && in.size() + out.size() == before) refuse_cut_off("bzip2");
    return false;
  }

 private:
  bz_stream stream_{};
  bool between_streams_ = true;
};

class Unxz final : public ByteTransform {
 public:
  ~Unxz() override { lzma_end(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (between_streams_) {
      if (in.empty() && last && stream_.internal == nullptr) refuse_cut_off("xz");
      if (in.empty()) return last;
      if (lzma_stream_decoder(&stream_, UINT64_MAX, 0) != LZMA_OK) throw std::bad_alloc();
    }
    const std::size_t before = in.size() + out.size();
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream_.avail_out = out.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
      refuse_damaged("xz", "it cannot be decoded");
    between_streams_ = status == LZMA_STREAM_END;
    if (last && !between_streams_ && in.size() + out.size() == before) refuse_cut_off("xz");
    return false;
  }

 private:
  lzma_stream stream_{};
  bool between_streams_ = true;
};

class Unlz4 final : public ByteTransform {
 public:
  Unlz4() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  }
  ~Unlz4() override { LZ4F_freeDecompressionContext(context_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (between_frames_ && in.empty()) return last;
    std::size_t read = in.size();
    std::size_t written = out.size();
    const std::size_t result = LZ4F_decompress(context_, out.data(), &written, in.data(), &read, nullptr);
    if (LZ4F_isError(result) != 0) refuse_damaged("lz4", "it cannot be decoded");
    in.remove_prefix(read);
    out = out.subspan(written);
    between_frames_ = result == 0;
    if (last && !between_frames_ && read + written == 0) refuse_cut_off("lz4");
    return false;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
  bool between_frames_ = false;
};

}  // namespace

std::unique_ptr<ByteTransform> file_decompressor(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<Gunzip>();
  if (compression == Compression::bzip2) return std::make_unique<Bunzip2>();
  if (compression == Compression::xz) return std::make_unique<Unxz>();
  if (compression == Compression::lz4) return std::make_unique<Unlz4>();
  return compression == Compression::zstandard ? std::make_unique<Unzstd>() : nullptr;
}

std::unique_ptr<ByteTransform> compressor_for(std::string_view path) {
  const std::optional<Compression> compression = compression_named(path);
  if (compression == Compression::gzip) return std::make_unique<Gzip>();
  return compression == Compression::zstandard ? std::make_unique<Zstd>() : nullptr;
}

}  // namespace tidemark::io::detail
