#pragma once

#include <boost/describe/class.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::io::detail {

/// Knows a file by its first bytes, and by the last that were read. Both are as the disk has them, so
/// nothing need be decompressed to check them.
struct FileBookmark {
  /// Nothing unless the bytes are from `saved`. They may be followed by others.
  [[nodiscard]] static std::optional<FileBookmark> from(std::string_view bytes);

  [[nodiscard]] std::string saved() const;

  [[nodiscard]] bool is_in(const Descriptor& file) const { return head.is_in(file) && tail.is_in(file); }

  Fingerprint head;
  Fingerprint tail;
};
BOOST_DESCRIBE_STRUCT(FileBookmark, (), (head, tail))

/// Tracks what is read from a file, to give its blocks their bookmarks.
class BookmarkTracker {
 public:
  /// Starts anew with `file`. The result must not outlive the tracker.
  [[nodiscard]] std::unique_ptr<ByteStream> follow(std::unique_ptr<ByteStream> file);

  /// For a file that is not read in order: each of its blocks is known by both its ends.
  void take_ends(const Descriptor& file, std::uint64_t size);

  /// For a block that has just been cut. Its bookmarks end with `suffix`, which must outlive it.
  void give_bookmark(Block& block, std::string_view suffix = {}) const;

 private:
  class TrackedStream;

  std::shared_ptr<const std::string> head_;
  Fingerprint tail_;
};

}  // namespace tidemark::io::detail
