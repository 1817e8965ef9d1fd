#include "follow/saved_state.hpp"

#include <algorithm>
#include <bit>

#include "tidemark/io/detail/bookmark.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::sources::follow {

using io::detail::checksum;
using io::detail::FileBookmark;
using io::detail::from_saved;
using io::detail::Tag;
using io::detail::to_saved;

namespace {

constexpr Tag generations_tag{"generations"};

}  // namespace

Signature Signature::of(std::string_view sample) {
  const auto up_to = [&](std::size_t end) { return Fingerprint::of(sample.substr(0, end), end); };
  Signature signature{.head = up_to(std::min(sample.size(), Fingerprint::most_bytes)),
                      .tail = up_to(sample.size())};
  std::size_t count = 0;
  for (std::size_t at = sample.find('\n'); at != std::string_view::npos; at = sample.find('\n', at + 1)) {
    if (std::has_single_bit(++count)) signature.lines.push_back(up_to(at + 1));
  }
  return signature;
}

std::optional<std::size_t> Signature::lines_in_common(const Signature& other) const {
  const auto [own, others] = std::ranges::mismatch(lines, other.lines);
  if (own != lines.end() && others != other.lines.end()) return std::nullopt;
  return own - lines.begin();
}

bool is_in_sample(const Fingerprint& place, std::string_view sample) {
  return place.end <= sample.size() && place.size <= place.end &&
         checksum(sample.substr(place.end - place.size, place.size)) == place.crc;
}

std::string SavedGenerations::bookmark(const Block& block, std::size_t item) const {
  std::vector<SavedGeneration> generations = all;
  SavedGeneration& saved = generations.at(own);
  Signature& signature = saved.signature;
  const Position position = block.position_after(item);
  saved.offset = position.offset;
  saved.count = position.count;
  // What was read ahead is left out where it can be, so that a bad record there can be corrected.
  if (const std::string_view before = is_verbatim ? block.verbatim_up_to(item) : ""; !before.empty()) {
    saved.taken = position.offset;
    signature.tail = Fingerprint::of(before, saved.taken);
    if (signature.head.end > saved.taken) signature.head = signature.tail;
  }
  const FileBookmark plain =
      compressed_tail ? FileBookmark{{}, *compressed_tail} : FileBookmark{signature.head, signature.tail};
  return plain.saved() + to_saved(generations_tag, generations);
}

std::vector<SavedGeneration> SavedGenerations::from(std::string_view bookmark, const std::string& path,
                                                    Position position) {
  const std::optional<FileBookmark> plain = FileBookmark::from(bookmark);
  if (!plain) return {};
  if (auto generations =
          from_saved<std::vector<SavedGeneration>>(generations_tag, bookmark.substr(plain->saved().size())))
    return *generations;
  return {{.path = path,
           .signature = {.head = plain->head, .tail = plain->tail},
           .offset = position.offset,
           .count = position.count,
           .has_records = true,
           .taken = std::min<std::uint64_t>(position.offset, plain->tail.end)}};
}

}  // namespace tidemark::sources::follow
