#include "tidemark/io/detail/bookmark.hpp"

#include <algorithm>

#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

constexpr Tag bookmark_tag{"file position"};

}  // namespace

std::optional<FileBookmark> FileBookmark::from(std::string_view bytes) {
  return from_saved<FileBookmark>(bookmark_tag, bytes);
}
std::string FileBookmark::saved() const { return to_saved(bookmark_tag, *this); }

class BookmarkTracker::TrackedStream final : public ByteStream {
 public:
  TrackedStream(std::unique_ptr<ByteStream> file, BookmarkTracker& bookmarks)
      : file_(std::move(file)), bookmarks_(bookmarks) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::size_t> count = file_->read(buffer);
    const std::string_view bytes(buffer.data(), count.value_or(0));
    if (bytes.empty()) return count;
    if (offset_ == bookmarks_.head_->size()) {
      bookmarks_.head_ = std::make_shared<std::string>(
          *bookmarks_.head_ + std::string(bytes.substr(0, Fingerprint::most_bytes - offset_)));
    }
    offset_ += bytes.size();
    bookmarks_.tail_ = Fingerprint::of(bytes, offset_);
    return count;
  }

  bool skip(std::int64_t count) override {
    if (!file_->skip(count)) return false;
    offset_ += count;
    return true;
  }

 private:
  std::unique_ptr<ByteStream> file_;
  BookmarkTracker& bookmarks_;
  std::uint64_t offset_ = 0;
};

std::unique_ptr<ByteStream> BookmarkTracker::follow(std::unique_ptr<ByteStream> file) {
  head_ = std::make_shared<std::string>();
  return std::make_unique<TrackedStream>(std::move(file), *this);
}

void BookmarkTracker::take_ends(const Descriptor& file, std::uint64_t size) {
  std::string head(Fingerprint::most_bytes, '\0');
  head.resize(std::max<ssize_t>(pread(file.get(), head.data(), head.size(), 0), 0));
  head_ = std::make_shared<std::string>(std::move(head));
  tail_ = Fingerprint::of(file, size).value_or(Fingerprint{});
}

void BookmarkTracker::give_bookmark(Block& block, std::string_view suffix) const {
  block.bookmark_with([head = head_, read = tail_, suffix](const Block& marked, std::size_t item) {
    // What was read ahead is left out where it can be, so that a bad record there can be corrected.
    const std::string_view before = marked.verbatim_up_to(item);
    const Fingerprint tail =
        before.empty() ? read : Fingerprint::of(before, marked.position_after(item).offset);
    const std::string_view start = std::string_view(*head).substr(0, tail.end);
    return FileBookmark{Fingerprint::of(start, start.size()), tail}.saved().append(suffix);
  });
}

}  // namespace tidemark::io::detail
