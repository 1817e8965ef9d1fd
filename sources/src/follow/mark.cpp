#include "follow/mark.hpp"

#include <algorithm>

#include "tidemark/io/detail/bookmark.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail::follow {
namespace {

constexpr Tag marks_tag{"generations"};

}  // namespace

std::string Marks::bookmark(const Block& block, std::size_t item) const {
  std::vector<Mark> marks = all;
  Mark& mark = marks.at(own);
  Signature& signature = mark.signature;
  const Position position = block.position_after(item);
  mark.offset = position.offset;
  mark.count = position.count;
  // What was read ahead is left out where it can be, so that a bad record there can be corrected.
  if (const std::string_view before = is_verbatim ? block.verbatim_up_to(item) : ""; !before.empty()) {
    mark.taken = position.offset;
    signature.tail = Fingerprint::of(before, mark.taken);
    if (signature.head.end > mark.taken) signature.head = signature.tail;
  }
  const Bookmark plain = packed_tail ? Bookmark{{}, *packed_tail} : Bookmark{signature.head, signature.tail};
  return plain.saved() + to_saved(marks_tag, marks);
}

std::vector<Mark> Marks::from(std::string_view bookmark, const std::string& path, Position position) {
  const std::optional<Bookmark> plain = Bookmark::from(bookmark);
  if (!plain) return {};
  if (auto marks = from_saved<std::vector<Mark>>(marks_tag, bookmark.substr(plain->saved().size())))
    return *marks;
  return {{.path = path,
           .signature = {.head = plain->head, .tail = plain->tail},
           .offset = position.offset,
           .count = position.count,
           .has_records = true,
           .taken = std::min<std::uint64_t>(position.offset, plain->tail.end)}};
}

}  // namespace tidemark::io::detail::follow
