#include "tidemark/io/detail/local_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/held_file.hpp"

namespace tidemark::io::detail {
namespace {

/// Nothing if the descriptor has no bytes yet.
std::optional<std::size_t> read_some(const Descriptor& file, std::span<char> buffer,
                                     const std::string& path) {
  const ssize_t count = uninterrupted([&] { return ::read(file.get(), buffer.data(), buffer.size()); });
  if (count >= 0) return count;
  if (errno != EAGAIN) fail_to("read", path);
  return std::nullopt;
}

class RegularFile final : public ByteStream {
 public:
  RegularFile(HeldFile file, std::uint64_t offset) : file_(std::move(file)), offset_(offset) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::string_view> bytes = file_.read(offset_, buffer);
    if (!bytes) {
      throw Error(file_.path() +
                  " was moved, replaced or deleted while it was being read; leave it in place, or raise "
                  "`ulimit -n` so that all files stay open");
    }
    file_.rest();
    offset_ += bytes->size();
    return bytes->size();
  }

  bool skip(std::int64_t count) override {
    // Going past the end would hide that the file has shrunk.
    const std::optional<FileState> state = file_.state();
    if (!state || offset_ + count > state->size) return false;
    offset_ += count;
    return true;
  }

 private:
  HeldFile file_;
  std::uint64_t offset_;
};

/// A pipe, socket or terminal. Standard input is shared with other processes, so it is asked before each
/// read and never made non-blocking.
class PipeStream final : public ByteStream {
 public:
  PipeStream(Descriptor file, std::string path, std::function<void()> wake)
      : file_(std::move(file)), path_(std::move(path)), wake_(std::move(wake)) {
    if (!signal_.is_open()) fail_to("watch", path_);
    // A larger pipe gives larger chunks. It does not matter if that is refused.
    fcntl(file_.get(), F_SETPIPE_SZ, 1 << 20);
    waiter_ = std::thread([this] { await_input(); });
  }

  ~PipeStream() override {
    closing_ = true;
    eventfd_write(signal_.get(), 1);
    waiter_.join();
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    pollfd ready{file_.get(), POLLIN, 0};
    if (::poll(&ready, 1, 0) > 0) {
      if (const auto count = read_some(file_, buffer, path_)) return count;
    }
    eventfd_write(signal_.get(), 1);
    return std::nullopt;
  }

 private:
  /// Each signal asks for one call of `wake_`, once the file is readable.
  void await_input() {
    for (bool asked = false; !closing_;) {
      std::array ready{pollfd{signal_.get(), POLLIN, 0}, pollfd{file_.get(), POLLIN, 0}};
      if (::poll(ready.data(), asked ? 2 : 1, -1) <= 0) continue;
      if (eventfd_t count = 0; ready[0].revents != 0) {
        eventfd_read(signal_.get(), &count);
        asked = true;
      } else {
        asked = false;
        if (wake_) wake_();
      }
    }
  }

  Descriptor file_;
  std::string path_;
  std::function<void()> wake_;
  Descriptor signal_{eventfd(0, EFD_CLOEXEC)};
  std::atomic<bool> closing_ = false;
  std::thread waiter_;
};

}  // namespace

void fail_to(std::string_view action, const std::string& path) {
  const int code = errno;
  throw Error(fmt::format("cannot {} {}: {}{}", action, name_of(path), system_message(code),
                          code == EMFILE ? "; raise the limit with `ulimit -n`" : ""));
}

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

bool is_stream(const std::string& path) {
  struct stat status{};
  return path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

std::unique_ptr<ByteStream> open_file(const std::string& path, std::function<void()> wake) {
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0) fail_to("open", path);
  if (!S_ISREG(status.st_mode)) return std::make_unique<PipeStream>(std::move(file), path, std::move(wake));
  // Another program may have read the start of standard input.
  const off_t offset = std::max<off_t>(lseek(file.get(), 0, SEEK_CUR), 0);
  return std::make_unique<RegularFile>(HeldFile(std::move(file), path), offset);
}

}  // namespace tidemark::io::detail
