#include "tidemark/sinks/detail/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <charconv>
#include <csignal>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/transform.hpp"

namespace tidemark::io::detail {
namespace {

namespace fs = std::filesystem;

std::string_view remedy_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT: return "; the disk is full, so free some space or write elsewhere";
    case ENOENT: return "; create its directory first";
    case EACCES:
    case EPERM:
    case EROFS: return "; choose a place where you may write";
    case EISDIR: return "; name a file in it";
    default: return "";
  }
}

[[noreturn]] void fail(const std::string& name, int code = errno) {
  if (code == EPIPE) throw OutputClosed(fmt::format("the reader of {} has gone", name));
  throw Error(fmt::format("cannot write {}: {}{}", name, system_message(code), remedy_for(code)));
}

void write_all(const Descriptor& file, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] { return ::write(file.get(), bytes.data(), bytes.size()); });
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd ready{file.get(), POLLOUT, 0}; errno == EAGAIN) {
      ::poll(&ready, 1, -1);
    } else {
      fail(name);
    }
  }
}

/// Keeps SIGPIPE from ending the process, without changing what the rest of it does with that signal.
class PipeSignalGuard {
 public:
  PipeSignalGuard() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  PipeSignalGuard(const PipeSignalGuard&) = delete;
  PipeSignalGuard& operator=(const PipeSignalGuard&) = delete;
  ~PipeSignalGuard() {
    const timespec no_wait{};
    sigtimedwait(&pipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

/// Standard output, a pipe or a device: what is written is seen at once.
class Stream final : public Output {
 public:
  Stream(int descriptor, std::string name) : file_(descriptor), name_(std::move(name)) {
    if (!file_.is_open()) fail(name_);
  }

  void write(std::string_view bytes) override {
    const PipeSignalGuard guard;
    write_all(file_, bytes, name_);
  }

  void commit() override { file_ = Descriptor(); }

 private:
  Descriptor file_;
  std::string name_;
};

/// Where a chain of symbolic links ends, whether or not a file is there yet.
fs::path follow_links(const std::string& name) {
  fs::path path = name;
  for (std::error_code not_a_link;;) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

/// A regular file, written under a hidden name beside it and then renamed.
class Replacement final : public Output {
 public:
  Replacement(std::string name, const struct stat* earlier)
      : name_(std::move(name)), target_(follow_links(name_)) {
    if (earlier && access(name_.c_str(), W_OK) != 0) fail(name_);
    std::random_device random;
    temporary_ = target_.parent_path() / fmt::format(".tidemark-{:08x}{:08x}.tmp", random(), random());
    file_ =
        Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, earlier ? 0600 : 0666));
    if (!file_.is_open()) fail(name_);
    if (earlier) inherit(*earlier);
  }

  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() override {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) override {
    write_all(file_, bytes, name_);
    // Starting the disk early leaves little for `prepare` to wait for.
    constexpr std::size_t writeback_size = std::size_t{8} << 20U;
    unstarted_ += bytes.size();
    if (unstarted_ < writeback_size) return;
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unstarted_ = 0;
  }

  void prepare() override {
    if (fsync(file_.get()) != 0) fail(name_);
  }

  void commit() override {
    if (temporary_.empty()) return;
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail(name_);
    temporary_.clear();
    // The output is in place; not every file system can also sync a directory.
    const Descriptor directory(open((target_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC));
    if (directory.is_open()) fsync(directory.get());
  }

 private:
  /// As much of the owner and the mode as this user and this file system allow.
  void inherit(const struct stat& earlier) {
    if (fchown(file_.get(), earlier.st_uid, earlier.st_gid) != 0) {
      std::ignore = fchown(file_.get(), static_cast<uid_t>(-1), earlier.st_gid);
    }
    fchmod(file_.get(), earlier.st_mode & 0777U);
  }

  std::string name_;
  fs::path target_;
  fs::path temporary_;  // Empty once committed.
  Descriptor file_;
  std::size_t unstarted_ = 0;
};

class Compressed final : public Output {
 public:
  Compressed(std::unique_ptr<Output> output, std::unique_ptr<Transform> compressor)
      : output_(std::move(output)), compressor_(std::move(compressor)) {}

  void write(std::string_view bytes) override { compress(bytes, false); }

  void prepare() override {
    compress("", true);
    output_->prepare();
  }

  void commit() override { output_->commit(); }

 private:
  void compress(std::string_view bytes, bool last) {
    packed_.clear();
    compressor_->append(packed_, bytes, last);
    output_->write(packed_);
  }

  std::unique_ptr<Output> output_;
  std::unique_ptr<Transform> compressor_;
  std::string packed_;
};

/// These names stand for a descriptor that is already open, perhaps for appending, and not for its file.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
    int number = 0;
    const char* end = path.data() + path.size();
    if (path.starts_with(directory) && path != directory &&
        std::from_chars(path.data() + directory.size(), end, number).ptr == end) {
      return number;
    }
  }
  return std::nullopt;
}

std::unique_ptr<Output> open_plain(const std::string& path) {
  if (path.empty())
    throw InvalidPipeline("the output's path is empty; name a file, or - for standard output");
  if (const auto number = path == "-" ? STDOUT_FILENO : descriptor_named(path)) {
    return std::make_unique<Stream>(fcntl(*number, F_DUPFD_CLOEXEC, 0),
                                    path == "-" ? "standard output" : path);
  }
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) fail(path);
    return std::make_unique<Replacement>(path, nullptr);
  }
  if (S_ISREG(status.st_mode)) return std::make_unique<Replacement>(path, &status);
  return std::make_unique<Stream>(open(path.c_str(), O_WRONLY | O_CLOEXEC), path);
}

}  // namespace

std::unique_ptr<Output> open_output(const std::string& path) {
  auto output = open_plain(path);
  auto compressor = compressor_for(path);
  if (!compressor) return output;
  return std::make_unique<Compressed>(std::move(output), std::move(compressor));
}

}  // namespace tidemark::io::detail
