#include "tidemark/sinks/detail/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <charconv>
#include <csignal>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "commit/output_lock.hpp"
#include "files/early_sync.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/fingerprint.hpp"

namespace tidemark::sinks {

namespace fs = std::filesystem;
using detail::is_output_stream;
using detail::Output;
using io::detail::ByteTransform;
using io::detail::checksum;
using io::detail::compressor_for;
using io::detail::directory_of;
using io::detail::DiskFile;
using io::detail::fail_to_write;
using io::detail::files_starting;
using io::detail::follow_links;
using io::detail::sync_directory;
using io::detail::write_all;

namespace {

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
class StreamOutput final : public Output {
 public:
  StreamOutput(int descriptor, std::string name) : file_(descriptor), name_(std::move(name)) {
    if (!file_.is_open()) fail_to_write(name_);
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

/// A regular file, written under a hidden name beside it and then renamed.
class Replacement final : public Output {
 public:
  explicit Replacement(std::string name)
      : name_(std::move(name)),
        target_(follow_links(name_)),
        temporary_(new_temporary()),
        file_(DiskFile::successor(temporary_, name_)) {
    flock(file_.descriptor().get(), LOCK_EX);
    remove_abandoned();
  }

  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() override {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) override {
    write_all(file_.descriptor(), bytes, name_);
    early_sync_.wrote(bytes.size());
  }

  bool writes_promptly() const override { return true; }

  void prepare() override {
    if (const int code = early_sync_.finish(); code != 0) fail_to_write(name_, code);
    file_.sync();
    // A live job may have begun on the file meanwhile.
    require_unlocked(name_);
  }

  void commit() override {
    if (temporary_.empty()) return;
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(name_);
    temporary_.clear();
    sync_directory(directory_of(target_), name_);
  }

 private:
  [[nodiscard]] std::string prefix() const {
    return fmt::format(".tidemark-{:08x}-", checksum(target_.filename().native()));
  }

  [[nodiscard]] fs::path new_temporary() const {
    std::random_device random;
    return directory_of(target_) / fmt::format("{}{:08x}{:08x}.tmp", prefix(), random(), random());
  }

  /// Removes the hidden files of runs that were killed. A run that is still going holds the lock of its file.
  void remove_abandoned() const {
    for (const fs::path& path : files_starting(directory_of(target_), prefix())) {
      if (path == temporary_) continue;
      const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
      if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
    }
  }

  std::string name_;
  fs::path target_;
  fs::path temporary_;  // Empty once committed.
  DiskFile file_;
  EarlySync early_sync_{file_.descriptor()};
};

class Compressed final : public Output {
 public:
  Compressed(std::unique_ptr<Output> output, std::unique_ptr<ByteTransform> compressor)
      : output_(std::move(output)), compressor_(std::move(compressor)) {}

  void write(std::string_view bytes) override { compress(bytes, false); }

  void prepare() override {
    compress("", true);
    output_->prepare();
  }

  void commit() override { output_->commit(); }

 private:
  void compress(std::string_view bytes, bool last) {
    compressed_.clear();
    compressor_->append(compressed_, bytes, last);
    output_->write(compressed_);
  }

  std::unique_ptr<Output> output_;
  std::unique_ptr<ByteTransform> compressor_;
  std::string compressed_;
};

/// Names such as `/dev/stdout` stand for a descriptor that is already open, perhaps for appending, and not
/// for its file.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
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
  if (!is_output_stream(path)) {
    require_unlocked(path);
    return std::make_unique<Replacement>(path);
  }
  const std::optional<int> number = descriptor_named(path);
  return std::make_unique<StreamOutput>(
      number ? fcntl(*number, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_WRONLY | O_CLOEXEC),
      path == "-" ? "standard output" : path);
}

}  // namespace

bool detail::is_output_stream(const std::string& path) {
  if (path.empty())
    throw InvalidPipeline("the output's path is empty; name a file, or - for standard output");
  if (descriptor_named(path)) return true;
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return !S_ISREG(status.st_mode);
  if (errno != ENOENT) fail_to_write(path);
  return false;
}

std::unique_ptr<Output> detail::open_output(const std::string& path) {
  auto output = open_plain(path);
  auto compressor = compressor_for(path);
  if (!compressor) return output;
  return std::make_unique<Compressed>(std::move(output), std::move(compressor));
}

}  // namespace tidemark::sinks
