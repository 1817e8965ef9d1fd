#include "follow/content.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "follow/signature.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail::follow {
namespace {

constexpr std::size_t piece_size = std::size_t{32} << 10U;

}  // namespace

struct Content::Unpacking {
  std::unique_ptr<Transform> transform;
  std::vector<char> piece = std::vector<char>(piece_size);
  std::string_view unused{piece.data(), piece.data()};
  std::uint64_t offset = 0;  ///< Of the next byte that it gives.
};

Content::Content(HeldFile file) : file_(std::move(file)) {
  // Rotation renames a compressed file too, as from `a.gz` to `a.gz.1`. One that has just been made is empty.
  std::array<char, magic_size> buffer{};
  packing_ = packing_shown_by(read_on_disk(0, buffer));
  if (!packing_) packing_ = packing_named(file_.path());
}

Content::~Content() = default;

std::string_view Content::read(std::uint64_t offset, std::span<char> buffer) {
  if (!packing_) return read_on_disk(offset, buffer);
  if (buffer.empty()) return {};
  if (!unpacking_ || offset < unpacking_->offset) {
    unpacking_ = std::make_unique<Unpacking>();
    unpacking_->transform = file_decompressor(*packing_);
    packed_tail_ = {};
  }
  for (std::vector<char> passed; unpacking_->offset < offset;) {
    passed.resize(std::min<std::uint64_t>(piece_size, offset - unpacking_->offset));
    if (unpack(*unpacking_, passed) < passed.size()) return {};
  }
  return {buffer.data(), unpack(*unpacking_, buffer)};
}

std::size_t Content::unpack(Unpacking& unpacking, std::span<char> buffer) {
  std::span<char> room = buffer;
  while (!room.empty()) {
    const std::size_t before = room.size();
    unpacking.transform->step(unpacking.unused, room, false);
    if (room.size() < before || !unpacking.unused.empty()) continue;
    const std::string_view packed = read_on_disk(packed_tail_.end, unpacking.piece);
    is_disturbed_ = is_disturbed_ || !has_on_disk(packed_tail_);
    if (packed.empty() || is_disturbed_) break;
    unpacking.unused = packed;
    packed_tail_ = Fingerprint::of(packed, packed_tail_.end + packed.size());
  }
  unpacking.offset += buffer.size() - room.size();
  return buffer.size() - room.size();
}

std::string Content::sample() {
  std::array<char, sample_size> buffer;  // NOLINT: only what is read is used.
  return std::string(read_if_sound(0, buffer));
}

std::uint64_t Content::size() {
  if (!packing_) return file_.state().value_or(FileState{}).size;
  std::vector<char> buffer(piece_size);
  std::uint64_t total = unpacking_ ? unpacking_->offset : 0;
  while (const std::size_t count = read_if_sound(total, buffer).size()) total += count;
  return total;
}

std::optional<Fingerprint> Content::fingerprint(std::uint64_t end, std::size_t count) {
  std::array<char, Fingerprint::most_bytes> buffer{};
  count = std::min<std::uint64_t>({count, buffer.size(), end});
  const std::string_view bytes = read_if_sound(end - count, std::span(buffer).first(count));
  return bytes.size() == count ? std::optional{Fingerprint::of(bytes, end)} : std::nullopt;
}

bool Content::has_on_disk(const Fingerprint& place) {
  std::array<char, Fingerprint::most_bytes> buffer{};
  const auto count = std::min<std::uint64_t>({std::uint64_t{place.size}, buffer.size(), place.end});
  return Fingerprint::of(read_on_disk(place.end - count, std::span(buffer).first(count)), place.end) == place;
}

bool Content::is_cut_off() try {
  std::array<char, 1> buffer{};
  std::span<char> room = buffer;
  return unpacking_ && !unpacking_->transform->step(unpacking_->unused, room, true);
} catch (const BadInput&) {
  return true;
}

void Content::close() {
  file_.close();
  unpacking_.reset();
}

std::string_view Content::read_on_disk(std::uint64_t offset, std::span<char> buffer) {
  const std::optional<std::string_view> bytes = file_.read(offset, buffer);
  is_disturbed_ = is_disturbed_ || !bytes;
  return bytes.value_or("");
}

std::string_view Content::read_if_sound(std::uint64_t offset, std::span<char> buffer) try {
  return read(offset, buffer);
} catch (const BadInput&) {
  is_damaged_ = true;
  unpacking_.reset();
  return {};
}

}  // namespace tidemark::io::detail::follow
