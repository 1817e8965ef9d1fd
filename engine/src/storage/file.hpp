#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tidemark::detail {

/// An open file or directory. Its members throw `std::filesystem::filesystem_error`. Its locks end with it,
/// and so with the process, however that ends.
class OpenFile {
 public:
  OpenFile(std::filesystem::path path, int flags, mode_t mode = 0666);
  OpenFile(OpenFile&& other) noexcept;
  OpenFile& operator=(OpenFile&&) = delete;
  ~OpenFile();

  [[nodiscard]] struct stat status() const;

  /// Whether the path still leads to this file, which is false once the file has been moved or deleted.
  [[nodiscard]] bool is_at_its_path() const;

  /// Takes the exclusive lock, and returns false if another has it.
  [[nodiscard]] bool try_lock() const;

  // A mark is a second kind of lock, which keeps nobody out but can be seen. A file system may have none.
  void mark() const;
  [[nodiscard]] bool is_marked_by_another() const;

  void write(std::string_view text) const;

  /// Writes the first `size` bytes of `source`.
  void copy_from(const OpenFile& source, std::int64_t size) const;

  /// Takes on these permissions, and this owner if the process may give files away.
  void imitate(const struct stat& original) const;

  void sync() const;

 private:
  void require(bool succeeded) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Calls `sync_directory`, and throws as an `OpenFile` does.
void sync_names(const std::filesystem::path& directory);

/// Syncs each directory above this one, since any of them may be new.
void sync_ancestors(const std::filesystem::path& directory);

}  // namespace tidemark::detail
