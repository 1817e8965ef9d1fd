#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::Fingerprint;
using io::detail::sync_directory;

/// What one file gains between two checkpoints.
struct FilePiece {
  std::uint64_t file = 0;
  std::optional<std::uint64_t>
      staging_file;  ///< The hidden file where it waits, unless it was written in place.
  Fingerprint from;  ///< A piece from the very start replaces any earlier file.
  Fingerprint to;
};
BOOST_DESCRIBE_STRUCT(FilePiece, (), (file, staging_file, from, to))

/// The files of one output, numbered from 1, and the hidden staging files beside them.
class FileSeries {
 public:
  /// If it does not roll, its only file is `path`. `owner` keeps its staging files apart from other outputs'.
  FileSeries(std::string path, bool rolls, const std::string& owner);

  /// From now on the series' only file is a hidden draft, which leaves the one at `path` alone until
  /// `adopt_draft`.
  void use_draft() { has_draft_ = true; }
  [[nodiscard]] bool has_draft() const { return has_draft_; }

  /// Renames the draft to `path`. It can be repeated.
  void adopt_draft() const;

  /// Where a file's lines are written, and where its readers will find them. Only a draft's differ.
  [[nodiscard]] std::string file(std::uint64_t number) const;
  [[nodiscard]] std::string final_name(std::uint64_t number) const;

  [[nodiscard]] fs::path staging_file(std::uint64_t number) const;

  /// The highest number of a rolled file that is there, or 0.
  [[nodiscard]] std::uint64_t last_rolled() const;

  /// Throws `Error` unless a file can be written.
  void require_writable() const;

  /// Whether the first file would replace one that has anything in it.
  [[nodiscard]] bool would_replace() const;

  /// Throws `InvalidPipeline` if the first file would replace one that has anything in it, or follow others.
  /// `why` tells why they cannot be this output's own.
  void require_vacant(std::string_view why) const;

  /// Throws `Error` unless the file has `known`, and at most `most` bytes.
  void require_intact(std::uint64_t number, const Fingerprint& known, std::uint64_t most) const;

  /// Syncs a piece where it was written.
  void make_durable(const FilePiece& piece) const;

  /// Moves a piece from its staging file to its file. It can be repeated, wherever a crash cut it short.
  void publish(const FilePiece& piece) const;

  void sync_names() const { sync_directory(directory_, path_); }
  void remove_staging_files() const;

 private:
  std::string path_;
  bool rolls_;
  fs::path directory_;
  std::string staging_prefix_;
  std::string draft_;      // With the extension of `path_`, which tells the compression.
  std::size_t number_at_;  // In `path_`, before the extensions.
  bool has_draft_ = false;
};

}  // namespace tidemark::sinks
