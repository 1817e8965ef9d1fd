#include <zlib.h>

#include <optional>
#include <random>

#include "io/support.hpp"
#include "tidemark/io/detail/compression.hpp"

namespace tidemark::io_test {
namespace {

Bytef* zlib_bytes(std::string& text) { return reinterpret_cast<Bytef*>(text.data()); }

std::string random_lines(std::mt19937& random) {
  std::string text;
  const std::size_t size = random() % 4 == 0 ? random() % 200'000 : random() % 300;
  while (text.size() < size) text += "line " + std::to_string(random() % 1000) + '\n';
  return text;
}

/// At any level, and with any of the optional parts of a header.
std::string gzip_member(std::string text, std::mt19937& random) {
  z_stream stream{};
  deflateInit2(&stream, static_cast<int>(random() % 10), Z_DEFLATED, 16 + MAX_WBITS,
               1 + static_cast<int>(random() % 9), Z_DEFAULT_STRATEGY);
  std::string name = "some name";
  const auto perhaps_name = [&] { return random() % 2 == 0 ? zlib_bytes(name) : nullptr; };
  gz_header header{.extra = perhaps_name(),
                   .extra_len = 4,
                   .name = perhaps_name(),
                   .comment = perhaps_name(),
                   .hcrc = static_cast<int>(random() % 2)};
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, text.size()) + 100, '\0');
  stream.next_in = zlib_bytes(text);
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = zlib_bytes(packed);
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// With input and room in pieces of up to `most` bytes. Nothing if it is refused.
std::optional<std::string> gunzip_in_pieces(std::string_view packed, std::size_t most,
                                            std::mt19937& random) try {
  const auto gunzip = io::detail::file_decompressor(io::detail::Compression::gzip);
  std::string text;
  std::string piece;
  std::string_view in;
  for (bool complete = false; !complete;) {
    if (in.empty()) {
      piece = packed.substr(0, 1 + random() % most);
      packed.remove_prefix(piece.size());
      in = piece;
    }
    std::string buffer(1 + random() % most, '\0');
    std::span<char> room = buffer;
    complete = gunzip->step(in, room, packed.empty());
    text.append(buffer, 0, buffer.size() - room.size());
  }
  return text;
} catch (const BadInput&) {
  return std::nullopt;
}

TEST(Gunzip, ReadsWhatZlibWroteHoweverItIsCutUp) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    std::string packed;
    for (auto members = 1 + random() % 4; members > 0; --members) {
      const std::string part = random_lines(random);
      text += part;
      packed += gzip_member(part, random);
    }
    const std::size_t most =
        std::array<std::size_t, 4>{text.size() < 2000 ? 1U : 100U, 20, 700, 100'000}.at(round % 4);
    ASSERT_TRUE(gunzip_in_pieces(packed, most, random) == text) << round;
  }
}

TEST(Gunzip, RefusesEveryCutAndGivesNoWrongByteForAChangedBit) {
  std::mt19937 random(2);
  for (int round = 0; round < 12; ++round) {
    const std::string text = random_lines(random).substr(0, 600);
    const std::string packed = gzip_member(text, random);
    for (std::size_t at = 0; at < packed.size(); ++at) {
      ASSERT_FALSE(gunzip_in_pieces(packed.substr(0, at), 500, random)) << round << ", " << at;
      std::string changed = packed;
      changed[at] = static_cast<char>(changed[at] ^ 1 << random() % 8);
      const auto read = gunzip_in_pieces(changed, 500, random);
      ASSERT_TRUE(!read || (read == text && at + 8 < packed.size())) << round << ", " << at;
    }
  }
}

}  // namespace
}  // namespace tidemark::io_test
