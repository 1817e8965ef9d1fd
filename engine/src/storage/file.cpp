#include "storage/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "tidemark/detail/sync_directory.hpp"

namespace tidemark::detail {

namespace fs = std::filesystem;

OpenFile::OpenFile(fs::path path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  require(descriptor_ >= 0);
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat OpenFile::status() const {
  struct stat found{};
  require(fstat(descriptor_, &found) == 0);
  return found;
}

bool OpenFile::is_at_its_path() const {
  const struct stat own = status();
  struct stat named{};
  return stat(path_.c_str(), &named) == 0 && named.st_dev == own.st_dev && named.st_ino == own.st_ino;
}

bool OpenFile::try_lock() const {
  const bool is_locked = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  require(is_locked || errno == EWOULDBLOCK);
  return is_locked;
}

void OpenFile::mark() const {
  struct flock own{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  fcntl(descriptor_, F_OFD_SETLK, &own);
}

bool OpenFile::is_marked_by_another() const {
  struct flock found{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  return fcntl(descriptor_, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
}

void OpenFile::write(std::string_view text) const {
  errno = ENOSPC;  // A short write sets no `errno`.
  require(::write(descriptor_, text.data(), text.size()) == std::ssize(text));
}

void OpenFile::copy_from(const OpenFile& source, std::int64_t size) const {
  for (off_t offset = 0; offset < size;) {
    const auto left = static_cast<std::size_t>(size - offset);
    const ssize_t count = sendfile(descriptor_, source.descriptor_, &offset, left);
    require(count >= 0 || errno == EINTR);
    if (count == 0) throw fs::filesystem_error("", source.path_, {ENODATA, std::generic_category()});
  }
}

void OpenFile::imitate(const struct stat& original) const {
  // A file system may know neither owners nor permissions.
  [[maybe_unused]] const int ignored = fchown(descriptor_, original.st_uid, original.st_gid);
  fchmod(descriptor_, original.st_mode & ALLPERMS);
}

void OpenFile::sync() const { require(fsync(descriptor_) == 0); }

void OpenFile::require(bool succeeded) const {
  if (!succeeded) throw fs::filesystem_error("", path_, {errno, std::generic_category()});
}

void sync_names(const fs::path& directory) {
  if (const std::error_code error = sync_directory(directory))
    throw fs::filesystem_error("", directory, error);
}

void sync_ancestors(const fs::path& directory) {
  for (fs::path at = fs::canonical(directory); at.has_relative_path();) {
    at = at.parent_path();
    if (access(at.c_str(), W_OK) == 0) sync_names(at);
  }
}

std::error_code sync_directory(const std::filesystem::path& directory) {
  const int descriptor = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int code = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  return {code == EACCES || code == EINVAL ? 0 : code, std::generic_category()};
}

}  // namespace tidemark::detail
