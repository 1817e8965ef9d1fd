#include "tidemark/io/detail/disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <tuple>

#include "tidemark/detail/sync_directory.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail {
namespace {

std::string_view remedy_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT: return "; the disk is full, so free some space or write elsewhere";
    case ENOENT: return "; create its directory first";
    case EACCES:
    case EPERM:
    case EROFS: return "; choose a place where you may write";
    case EISDIR: return "; name a file in it, or end it with / to fill it with parts";
    default: return "";
  }
}

}  // namespace

void fail_to_write(const std::string& name, int code) {
  if (code == EPIPE) throw OutputClosed(fmt::format("the reader of {} has gone", name));
  const std::string message =
      fmt::format("cannot write {}: {}{}", name, system_message(code), remedy_for(code));
  if (code == ENOENT) throw OutputGone(message);
  throw Error(message);
}

void write_all(const Descriptor& file, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] { return ::write(file.get(), bytes.data(), bytes.size()); });
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd ready{file.get(), POLLOUT, 0}; errno == EAGAIN) {
      ::poll(&ready, 1, -1);
    } else {
      fail_to_write(name);
    }
  }
}

bool is_absent(const fs::path& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; }

fs::path follow_links(const std::string& name) {
  constexpr int most_links = 40;  // As the kernel has it.
  fs::path path = name;
  for (int links = 0; links <= most_links; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  fail_to_write(name, ELOOP);
}

fs::path directory_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

std::vector<fs::path> files_starting(const fs::path& directory, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.path().filename().native().starts_with(prefix)) found.push_back(entry.path());
  }
  return found;
}

void sync_directory(const fs::path& directory, const std::string& name) {
  if (const std::error_code error = tidemark::detail::sync_directory(directory))
    fail_to_write(name, error.value());
}

void make_directories(const fs::path& directory, const std::string& name) {
  if (!is_absent(directory)) return;
  make_directories(directory_of(directory), name);
  if (mkdir(directory.c_str(), 0777) != 0 && errno != EEXIST) fail_to_write(name);
  sync_directory(directory_of(directory), name);
}

DiskFile::DiskFile(const fs::path& path, int flags, std::string name, mode_t mode)
    : name_(std::move(name)), file_(open(path.c_str(), O_RDWR | O_CLOEXEC | flags, mode)) {
  if (!file_.is_open()) fail_to_write(name_);
}

DiskFile DiskFile::successor(const fs::path& path, const std::string& name) {
  struct stat earlier{};
  if (stat(name.c_str(), &earlier) != 0) return {path, O_CREAT | O_EXCL, name};
  if (access(name.c_str(), W_OK) != 0) fail_to_write(name);
  DiskFile created(path, O_CREAT | O_EXCL, name, 0600);
  const int file = created.file_.get();
  if (fchown(file, earlier.st_uid, earlier.st_gid) != 0)
    std::ignore = fchown(file, static_cast<uid_t>(-1), earlier.st_gid);
  fchmod(file, earlier.st_mode & 0777U);
  return created;
}

std::uint64_t DiskFile::size() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) fail_to_write(name_);
  return status.st_size;
}

void DiskFile::write(std::string_view bytes) {
  write_all(file_, bytes, name_);
  // Starting the disk early leaves little for `sync` to wait for.
  constexpr std::size_t writeback_size = std::size_t{8} << 20U;
  unstarted_ += bytes.size();
  if (unstarted_ < writeback_size) return;
  sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  unstarted_ = 0;
}

std::string DiskFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t more = uninterrupted(
        [&] { return pread(file_.get(), &bytes[done], count - done, static_cast<off_t>(offset + done)); });
    if (more < 0) fail_to_write(name_);
    if (more == 0)
      throw Error(fmt::format(
          "cannot write {}: a file in which its rows wait is cut short; restore that from a copy", name_));
    done += more;
  }
  return bytes;
}

void DiskFile::copy_in(const DiskFile& source, std::uint64_t offset) {
  constexpr std::size_t most_at_once = std::size_t{1} << 30U;
  if (lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) fail_to_write(name_);
  for (off_t copied = 0;;) {
    const ssize_t count =
        uninterrupted([&] { return sendfile(file_.get(), source.file_.get(), &copied, most_at_once); });
    if (count < 0) fail_to_write(name_);
    if (count == 0) return;
  }
}

void DiskFile::truncate(std::uint64_t size) {
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail_to_write(name_);
}

void DiskFile::sync() {
  if (fsync(file_.get()) != 0) fail_to_write(name_);
}

}  // namespace tidemark::io::detail
