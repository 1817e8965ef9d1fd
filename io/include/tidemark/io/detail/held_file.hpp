#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/io/detail/file_state.hpp"

namespace tidemark::io::detail {

/// A regular file that is being read. Half of the descriptors that the process may have are for such files to
/// stay open; any others are opened anew for each spell of reading.
class HeldFile {
 public:
  /// `file` was opened at `path`.
  HeldFile(Descriptor file, std::string path);

  /// None if the path has no regular file. Throws `Error` if it cannot be opened.
  [[nodiscard]] static std::optional<HeldFile> open(const std::string& path);

  [[nodiscard]] const FileId& id() const { return id_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  void moved_to(const std::string& path) { path_ = path; }

  // `state` and `read` give nothing if the file is closed and no longer at its path.

  [[nodiscard]] std::optional<FileState> state() const;

  /// Fills `buffer`, unless the file ends first.
  [[nodiscard]] std::optional<std::string_view> read(std::uint64_t offset, std::span<char> buffer);

  /// Whether any process of this machine has the file open for writing. None if the system will not tell.
  [[nodiscard]] std::optional<bool> has_writer();

  /// Ends a spell of reading.
  void rest();
  void close();

  /// Null while it is closed.
  [[nodiscard]] const std::shared_ptr<const Descriptor>& descriptor() const { return file_; }

 private:
  [[nodiscard]] bool reopen();

  std::shared_ptr<const Descriptor> file_;
  std::shared_ptr<void> leave_to_stay_open_;
  std::string path_;
  FileId id_;
};

}  // namespace tidemark::io::detail
