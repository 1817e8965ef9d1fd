#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace tidemark::testing {

/// Knows what a loss of power would leave of the directory `disk` in a workspace. A file's bytes are safe
/// once the file is synced, and its name once its directory is. The notes are files in `synced`, so they
/// outlive any process, and what one run left unsynced is still at risk in the next.
class Disk {
 public:
  explicit Disk(const std::filesystem::path& workspace);

  /// `path` is a file or a directory, or a link to one such as `/proc/self/fd/3`.
  void sync(const std::filesystem::path& path) const;

  void sync_all() const;

  /// With seed 0, all that is unsynced is lost. With another, some directories keep their new names, and some
  /// files all or the first part of their new bytes.
  void lose_power(std::uint64_t seed) const;

 private:
  using Inode = std::uint64_t;
  using Listing = std::map<std::string, Inode>;
  static constexpr Inode a_directory = 0;

  class Outage;

  /// Gives a file another name, which keeps its bytes, and its number from being used again.
  Inode pin(const std::filesystem::path& file) const;
  [[nodiscard]] Listing list(const std::filesystem::path& directory) const;
  [[nodiscard]] std::filesystem::path pin_of(Inode file) const;
  [[nodiscard]] std::filesystem::path bytes_of(Inode file) const;
  [[nodiscard]] std::filesystem::path listing_of(const std::filesystem::path& directory) const;
  void note(const std::filesystem::path& name, const std::string& contents) const;

  std::filesystem::path root_;
  std::filesystem::path notes_;
};

}  // namespace tidemark::testing
