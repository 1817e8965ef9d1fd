#include "commit/output_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <random>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using io::detail::checksum;
using io::detail::directory_of;
using io::detail::follow_links;

namespace {

// A directory takes only shared locks. So each name has a range of bytes, a process locks one of them, and
// then looks for locks on the others. Of two that start at once, at least one sees the other.

constexpr off_t bytes_per_name = off_t{1} << 29U;

/// Never the first or the last of a range. Process ids would not do, as containers repeat them.
off_t byte_of_this_process() {
  static const off_t byte = 1 + static_cast<off_t>(std::random_device{}()) % (bytes_per_name - 2);
  return byte;
}

class NameRange {
 public:
  NameRange(const std::string& path, bool rolls) : path_(path) {
    const fs::path file = rolls ? fs::path(path) : follow_links(path);
    directory = Descriptor(open(directory_of(file).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    start_ = (2 * off_t{checksum(file.filename().native())} + (rolls ? 1 : 0)) * bytes_per_name;
  }

  void lock() const {
    struct flock own{
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start_ + byte_of_this_process(), .l_len = 1};
    fcntl(directory.get(), F_OFD_SETLK, &own);
  }

  void require_no_other() const {
    const off_t own = byte_of_this_process();
    if (!is_locked(0, own) && !is_locked(own + 1, bytes_per_name)) return;
    throw InvalidPipeline(
        fmt::format("{} is being written by another run; stop that, or give another path", path_));
  }

  Descriptor directory;

 private:
  [[nodiscard]] bool is_locked(off_t from, off_t to) const {
    struct flock found{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start_ + from, .l_len = to - from};
    return fcntl(directory.get(), F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
  }

  std::string path_;
  off_t start_ = 0;
};

}  // namespace

OutputLock::OutputLock(const std::string& path, bool rolls) {
  NameRange range(path, rolls);
  range.lock();
  range.require_no_other();
  directory_ = std::move(range.directory);
}

void require_unlocked(const std::string& path) { NameRange(path, false).require_no_other(); }

}  // namespace tidemark::sinks
