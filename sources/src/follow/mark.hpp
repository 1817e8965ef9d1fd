#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "follow/signature.hpp"
#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/file_state.hpp"

namespace tidemark::io::detail::follow {

/// What a checkpoint keeps of a `Generation`. Sizes count decompressed bytes, unless they say otherwise.
struct Mark {
  std::string path;            ///< Where it was last seen. Empty if it had no name.
  std::optional<FileId> file;  ///< None if it is gone, or was stored by 0.1.0.
  std::int64_t born_ns = 0;    ///< Of the first file that held it.
  Signature signature;

  // The `Position` after its last record that was given.
  std::int64_t offset = 0;
  std::int64_t count = 0;
  bool has_records = false;

  std::uint64_t taken = 0;                     ///< How much has been read for those records.
  std::uint64_t known = 0;                     ///< How much it is known to have held, less blanks at the end.
  std::optional<std::uint64_t> end;            ///< Set for a copy that is not to be read beyond this.
  std::optional<std::uint64_t> finished_size;  ///< Its file's size on disk, when all of it had been given.
};
BOOST_DESCRIBE_STRUCT(Mark, (),
                      (path, file, born_ns, signature, offset, count, has_records, taken, known, end,
                       finished_size))

/// The generations of one followed path when a block was cut, which is what the block's bookmarks hold.
struct Marks {
  std::vector<Mark> all;
  std::size_t own = 0;       ///< Which the block is from.
  bool is_verbatim = false;  ///< Its positions count the bytes of the content.
  std::optional<Fingerprint> packed_tail;

  /// It begins with a `Bookmark`, so that the job can also go on without following.
  [[nodiscard]] std::string bookmark(const Block& block, std::size_t item) const;

  /// What `bookmark` gave, or the one generation that a plain `Bookmark` tells of.
  [[nodiscard]] static std::vector<Mark> from(std::string_view bookmark, const std::string& path,
                                              Position position);
};

}  // namespace tidemark::io::detail::follow
