#include "crash/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <random>
#include <sstream>

namespace tidemark::testing {
namespace {

namespace fs = std::filesystem;

/// Empty if there is no such file.
std::string contents_of(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void overwrite(const fs::path& path, const std::string& contents) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << contents << std::flush;
}

}  // namespace

class Disk::Outage {
 public:
  Outage(const Disk& disk, std::uint64_t seed) : disk_(disk), spares_some_(seed != 0), random_(seed) {}

  void strike(const fs::path& directory) {
    const Listing current = disk_.list(directory);
    const Listing left = spares() ? current : synced_listing(directory);
    for (const auto& [name, inode] : current) {
      if (inode != a_directory || !left.contains(name)) fs::remove_all(directory / name);
    }
    for (const auto& [name, inode] : left) {
      if (inode == a_directory) {
        fs::create_directory(directory / name);
        strike(directory / name);
      } else {
        fs::create_hard_link(disk_.pin_of(inode), directory / name);
        overwrite(directory / name, bytes_left(inode));
      }
    }
  }

 private:
  bool spares() { return spares_some_ && random_() % 2 == 0; }

  Listing synced_listing(const fs::path& directory) const {
    Listing listing;
    std::ifstream lines(disk_.listing_of(directory));
    for (std::string name; lines >> std::quoted(name);) lines >> listing[name];
    return listing;
  }

  std::string bytes_left(Inode file) {
    std::string synced = contents_of(disk_.bytes_of(file));
    if (!spares()) return synced;
    std::string current = contents_of(disk_.pin_of(file));
    if (current.starts_with(synced) && !spares())
      current.resize(synced.size() + random_() % (current.size() - synced.size() + 1));
    return current;
  }

  const Disk& disk_;
  bool spares_some_;
  std::mt19937_64 random_;
};

Disk::Disk(const fs::path& workspace)
    : root_(fs::canonical(workspace) / "disk"), notes_(fs::canonical(workspace) / "synced") {}

void Disk::sync(const fs::path& path) const {
  if (!fs::is_directory(path)) return note(bytes_of(pin(path)), contents_of(path));
  if (!fs::canonical(path).native().starts_with(root_.native())) return;
  std::ostringstream lines;
  for (const auto& [name, inode] : list(path)) lines << std::quoted(name) << ' ' << inode << '\n';
  note(listing_of(fs::canonical(path)), lines.str());
}

void Disk::sync_all() const {
  fs::remove_all(notes_);
  fs::create_directory(notes_);
  sync(root_);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_)) sync(entry.path());
}

void Disk::lose_power(std::uint64_t seed) const {
  Outage(*this, seed).strike(root_);
  sync_all();
}

Disk::Inode Disk::pin(const fs::path& file) const {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0)
    throw fs::filesystem_error("stat", file, {errno, std::generic_category()});
  // This fails if the file is pinned already, or has no name left to survive by.
  static_cast<void>(
      linkat(AT_FDCWD, file.c_str(), AT_FDCWD, pin_of(status.st_ino).c_str(), AT_SYMLINK_FOLLOW) == 0);
  return status.st_ino;
}

Disk::Listing Disk::list(const fs::path& directory) const {
  Listing listing;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory))
    listing[entry.path().filename()] = entry.is_directory() ? a_directory : pin(entry.path());
  return listing;
}

fs::path Disk::pin_of(Inode file) const { return notes_ / (std::to_string(file) + ".pin"); }
fs::path Disk::bytes_of(Inode file) const { return notes_ / (std::to_string(file) + ".bytes"); }

fs::path Disk::listing_of(const fs::path& directory) const {
  std::string name = directory.lexically_relative(root_);
  std::ranges::replace(name, '/', ':');
  return notes_ / (name + ".names");
}

/// All at once, since the process may be killed at any moment.
void Disk::note(const fs::path& name, const std::string& contents) const {
  overwrite(notes_ / "next", contents);
  fs::rename(notes_ / "next", name);
}

}  // namespace tidemark::testing
