#pragma once

#include <boost/describe/class.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/blocks.hpp"
#include "tidemark/io/detail/file_state.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sources::follow {

using io::detail::Block;
using io::detail::FileId;
using io::detail::Fingerprint;

/// How much of a file's start is looked at to tell it from others.
inline constexpr std::size_t sample_size = std::size_t{16} << 10U;

/// Identifies some content, whichever file holds it and however that is compressed.
struct Signature {
  /// The signature of content that begins with `sample`, which has up to `sample_size` bytes.
  [[nodiscard]] static Signature of(std::string_view sample);

  /// How many of `lines` both have. None if they differ in one, so that neither is the start of the other.
  [[nodiscard]] std::optional<std::size_t> lines_in_common(const Signature& other) const;

  Fingerprint head;
  std::vector<Fingerprint> lines;  ///< At the ends of lines 1, 2, 4, 8 and so on, within the sample.
  Fingerprint tail;                ///< As far on as the content is known.
};
BOOST_DESCRIBE_STRUCT(Signature, (), (head, lines, tail))

/// Whether a sample reaches to the place, and has its bytes.
[[nodiscard]] bool is_in_sample(const Fingerprint& place, std::string_view sample);

/// What a checkpoint keeps of a `Generation`. Sizes count decompressed bytes, unless they say otherwise.
struct SavedGeneration {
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
BOOST_DESCRIBE_STRUCT(SavedGeneration, (),
                      (path, file, born_ns, signature, offset, count, has_records, taken, known, end,
                       finished_size))

/// The generations of one followed path when a block was cut, which is what the block's bookmarks hold.
struct SavedGenerations {
  std::vector<SavedGeneration> all;
  std::size_t own = 0;       ///< Which the block is from.
  bool is_verbatim = false;  ///< Its positions count the bytes of the content.
  std::optional<Fingerprint> compressed_tail;

  /// An item's bookmark. It begins with a `FileBookmark`, so that the job can also go on without following.
  [[nodiscard]] std::string bookmark(const Block& block, std::size_t item) const;

  /// What `bookmark` gave, or the one generation that a plain `FileBookmark` tells of.
  [[nodiscard]] static std::vector<SavedGeneration> from(std::string_view bookmark, const std::string& path,
                                                         Position position);
};

// What a checkpoint keeps beside the splits' bookmarks. It is taken while the splits read ahead, so it holds
// nothing that depends on how far they have come.

struct SavedLog {
  std::string path;
  std::string pattern;
  bool is_initial = false;
  std::vector<std::string> rotated_to;  ///< Paths that showed how it is rotated.
};
BOOST_DESCRIBE_STRUCT(SavedLog, (), (path, pattern, is_initial, rotated_to))

struct SavedGroup {
  std::string root;
  std::vector<SavedLog> logs;
  std::vector<SavedGeneration> baseline;
  bool has_baseline = false;
};
BOOST_DESCRIBE_STRUCT(SavedGroup, (), (root, logs, baseline, has_baseline))

struct SavedLogs {
  std::string format;
  std::map<std::string, std::int64_t> followed_since_ns;  ///< By pattern.
  std::vector<SavedGroup> groups;
};
BOOST_DESCRIBE_STRUCT(SavedLogs, (), (format, followed_since_ns, groups))

}  // namespace tidemark::sources::follow
