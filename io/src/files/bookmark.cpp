#include "tidemark/io/detail/bookmark.hpp"

#include <algorithm>

#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

constexpr Tag bookmark_tag{"file position"};

}  // namespace

std::optional<Bookmark> Bookmark::from(std::string_view bytes) {
  return from_saved<Bookmark>(bookmark_tag, bytes);
}
std::string Bookmark::saved() const { return to_saved(bookmark_tag, *this); }

class Trail::Watched final : public Input {
 public:
  Watched(std::unique_ptr<Input> file, Trail& trail) : file_(std::move(file)), trail_(trail) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::size_t> count = file_->read(buffer);
    const std::string_view bytes(buffer.data(), count.value_or(0));
    if (bytes.empty()) return count;
    if (offset_ == trail_.head_->size()) {
      trail_.head_ = std::make_shared<std::string>(
          *trail_.head_ + std::string(bytes.substr(0, Fingerprint::most_bytes - offset_)));
    }
    offset_ += bytes.size();
    trail_.tail_ = Fingerprint::of(bytes, offset_);
    return count;
  }

  bool skip(std::int64_t count) override {
    if (!file_->skip(count)) return false;
    offset_ += count;
    return true;
  }

 private:
  std::unique_ptr<Input> file_;
  Trail& trail_;
  std::uint64_t offset_ = 0;
};

std::unique_ptr<Input> Trail::follow(std::unique_ptr<Input> file) {
  head_ = std::make_shared<std::string>();
  return std::make_unique<Watched>(std::move(file), *this);
}

void Trail::take_ends(const Descriptor& file, std::uint64_t size) {
  std::string head(Fingerprint::most_bytes, '\0');
  head.resize(std::max<ssize_t>(pread(file.get(), head.data(), head.size(), 0), 0));
  head_ = std::make_shared<std::string>(std::move(head));
  tail_ = Fingerprint::of(file, size).value_or(Fingerprint{});
}

void Trail::mark(Block& block, std::string_view suffix) const {
  block.bookmark_with([head = head_, read = tail_, suffix](const Block& marked, std::size_t item) {
    // What was read ahead is left out where it can be, so that a bad record there can be corrected.
    const std::string_view before = marked.verbatim_up_to(item);
    const Fingerprint tail =
        before.empty() ? read : Fingerprint::of(before, marked.position_after(item).offset);
    const std::string_view start = std::string_view(*head).substr(0, tail.end);
    return Bookmark{Fingerprint::of(start, start.size()), tail}.saved().append(suffix);
  });
}

}  // namespace tidemark::io::detail
