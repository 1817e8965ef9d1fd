#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/descriptor.hpp"

// The system calls behind file outputs. Each `name` is the output's, as the user knows it.

namespace tidemark::io::detail {

/// An output's file or directory is missing, or the file is no longer as the job left it.
class OutputGone : public Error {
 public:
  using Error::Error;
};

namespace fs = std::filesystem;

/// Throws `Error`: `OutputClosed` if a pipe's reader has gone, and `OutputGone` if the path leads nowhere.
[[noreturn]] void fail_to_write(const std::string& name, int code = errno);

void write_all(const Descriptor& file, std::string_view bytes, const std::string& name);

[[nodiscard]] bool is_absent(const fs::path& path);

/// Where a chain of symbolic links ends, whether or not a file is there yet.
[[nodiscard]] fs::path follow_links(const std::string& name);

[[nodiscard]] fs::path directory_of(const fs::path& file);

/// None if the directory cannot be listed.
[[nodiscard]] std::vector<fs::path> files_starting(const fs::path& directory, std::string_view prefix);

void sync_directory(const fs::path& directory, const std::string& name);

/// Makes those of a path that are missing, durably.
void make_directories(const fs::path& directory, const std::string& name);

/// A regular file that is open for writing, and for reading back.
class DiskFile {
 public:
  /// `flags` are added to those of `open`.
  DiskFile(const fs::path& path, int flags, std::string name, mode_t mode = 0666);

  /// A new file with as much of the owner and the mode of the one at `name` as can be had.
  [[nodiscard]] static DiskFile successor(const fs::path& path, const std::string& name);

  [[nodiscard]] const Descriptor& descriptor() const { return file_; }
  [[nodiscard]] std::uint64_t size() const;

  void write(std::string_view bytes);

  /// Throws `Error` unless the file has that many bytes there.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const;

  /// Writes all of `source` from `offset` on.
  void copy_in(const DiskFile& source, std::uint64_t offset);

  void truncate(std::uint64_t size);
  void sync();

 private:
  std::string name_;
  Descriptor file_;
  std::size_t unstarted_ = 0;  // Bytes that the disk has not been asked to take.
};

}  // namespace tidemark::io::detail
