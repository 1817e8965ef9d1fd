#include "follow/file_content.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "follow/saved_state.hpp"
#include "tidemark/error.hpp"

namespace tidemark::sources::follow {

using io::detail::ByteTransform;
using io::detail::compression_named;
using io::detail::compression_shown_by;
using io::detail::file_decompressor;
using io::detail::FileState;
using io::detail::magic_size;

namespace {

constexpr std::size_t piece_size = std::size_t{32} << 10U;

}  // namespace

struct FileContent::Decompression {
  std::unique_ptr<ByteTransform> transform;
  std::vector<char> piece = std::vector<char>(piece_size);
  std::string_view unused{piece.data(), piece.data()};
  std::uint64_t offset = 0;  ///< Of the next byte that it gives.
};

FileContent::FileContent(HeldFile file) : file_(std::move(file)) {
  // Rotation renames a compressed file too, as from `a.gz` to `a.gz.1`. One that has just been made is empty.
  std::array<char, magic_size> buffer{};
  compression_ = compression_shown_by(read_on_disk(0, buffer));
  if (!compression_) compression_ = compression_named(file_.path());
}

FileContent::~FileContent() = default;

std::string_view FileContent::read(std::uint64_t offset, std::span<char> buffer) {
  if (!compression_) return read_on_disk(offset, buffer);
  if (buffer.empty()) return {};
  if (!decompression_ || offset < decompression_->offset) {
    decompression_ = std::make_unique<Decompression>();
    decompression_->transform = file_decompressor(*compression_);
    compressed_tail_ = {};
  }
  for (std::vector<char> passed; decompression_->offset < offset;) {
    passed.resize(std::min<std::uint64_t>(piece_size, offset - decompression_->offset));
    if (decompress(*decompression_, passed) < passed.size()) return {};
  }
  return {buffer.data(), decompress(*decompression_, buffer)};
}

std::size_t FileContent::decompress(Decompression& decompression, std::span<char> buffer) {
  std::span<char> room = buffer;
  while (!room.empty()) {
    const std::size_t before = room.size();
    decompression.transform->step(decompression.unused, room, false);
    if (room.size() < before || !decompression.unused.empty()) continue;
    const std::string_view compressed = read_on_disk(compressed_tail_.end, decompression.piece);
    is_disturbed_ = is_disturbed_ || !has_on_disk(compressed_tail_);
    if (compressed.empty() || is_disturbed_) break;
    decompression.unused = compressed;
    compressed_tail_ = Fingerprint::of(compressed, compressed_tail_.end + compressed.size());
  }
  decompression.offset += buffer.size() - room.size();
  return buffer.size() - room.size();
}

std::string FileContent::sample() {
  std::array<char, sample_size> buffer;  // NOLINT: only what is read is used.
  return std::string(read_if_sound(0, buffer));
}

std::uint64_t FileContent::size() {
  if (!compression_) return file_.state().value_or(FileState{}).size;
  std::vector<char> buffer(piece_size);
  std::uint64_t total = decompression_ ? decompression_->offset : 0;
  while (const std::size_t count = read_if_sound(total, buffer).size()) total += count;
  return total;
}

std::optional<Fingerprint> FileContent::fingerprint(std::uint64_t end, std::size_t count) {
  std::array<char, Fingerprint::most_bytes> buffer{};
  count = std::min<std::uint64_t>({count, buffer.size(), end});
  const std::string_view bytes = read_if_sound(end - count, std::span(buffer).first(count));
  return bytes.size() == count ? std::optional{Fingerprint::of(bytes, end)} : std::nullopt;
}

bool FileContent::has_on_disk(const Fingerprint& place) {
  std::array<char, Fingerprint::most_bytes> buffer{};
  const auto count = std::min<std::uint64_t>({std::uint64_t{place.size}, buffer.size(), place.end});
  return Fingerprint::of(read_on_disk(place.end - count, std::span(buffer).first(count)), place.end) == place;
}

bool FileContent::is_cut_off() try {
  std::array<char, 1> buffer{};
  std::span<char> room = buffer;
  return decompression_ && !decompression_->transform->step(decompression_->unused, room, true);
} catch (const BadInput&) {
  return true;
}

void FileContent::close() {
  file_.close();
  decompression_.reset();
}

std::string_view FileContent::read_on_disk(std::uint64_t offset, std::span<char> buffer) {
  const std::optional<std::string_view> bytes = file_.read(offset, buffer);
  is_disturbed_ = is_disturbed_ || !bytes;
  return bytes.value_or("");
}

std::string_view FileContent::read_if_sound(std::uint64_t offset, std::span<char> buffer) try {
  return read(offset, buffer);
} catch (const BadInput&) {
  is_damaged_ = true;
  decompression_.reset();
  return {};
}

}  // namespace tidemark::sources::follow
