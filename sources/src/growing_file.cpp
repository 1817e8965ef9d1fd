#include "growing_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <string_view>
#include <utility>

#include "file_input.hpp"

namespace tidemark::io::detail {
namespace {

std::int64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::optional<FileState> state_at(int directory, const char* path, int flags) {
  struct statx status{};
  if (statx(directory, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) return std::nullopt;
  return FileState{.id = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                          nanoseconds(status.stx_btime)},
                   .size = status.stx_size,
                   .modified_ns = nanoseconds(status.stx_mtime),
                   .deleted = status.stx_nlink == 0};
}

class GrowingFile final : public Input {
 public:
  GrowingFile(std::shared_ptr<const Descriptor> file, std::string path, Notify notify)
      : file_(std::move(file)), path_(std::move(path)), notify_(std::move(notify)) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::string_view bytes = read_at(offset_, buffer);
    if (!is_tail_intact()) return end("was truncated or rewritten; reading it again from its start");
    if (!bytes.empty()) {
      advance(bytes);
      return bytes.size();
    }
    if (!departure_.empty()) return end(departure_);
    departure_ = departure();
    // Its last lines may have been written between that read and its going.
    return departure_.empty() ? std::nullopt : read(buffer);
  }

  bool skip(std::int64_t count) override {
    std::array<char, tail_size> buffer{};
    const std::size_t kept = std::min<std::size_t>(count, tail_size);
    const std::string_view last = read_at(offset_ + count - kept, std::span(buffer).first(kept));
    if (last.size() < kept) return false;
    offset_ += count - kept;
    advance(last);
    return true;
  }

 private:
  static constexpr std::size_t tail_size = 1024;

  std::string_view read_at(std::size_t offset, std::span<char> buffer) const {
    const ssize_t count = uninterrupted(
        [&] { return pread(file_->get(), buffer.data(), buffer.size(), static_cast<off_t>(offset)); });
    if (count < 0) fail_to("read", path_);
    return {buffer.data(), static_cast<std::size_t>(count)};
  }

  /// Its size would not show that a file was truncated and has since grown past where it was.
  [[nodiscard]] bool is_tail_intact() const {
    std::array<char, tail_size> now{};
    return read_at(offset_ - tail_.size(), std::span(now).first(tail_.size())) == tail_;
  }

  void advance(std::string_view bytes) {
    offset_ += bytes.size();
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
  }

  /// Empty unless the file is to be left. A renamed one is still written to until its successor has begun.
  [[nodiscard]] std::string_view departure() const {
    const std::optional<FileState> own = state_of(*file_);
    if (!own) fail_to("read", path_);
    const std::optional<FileState> named = state_of(path_);
    if (named && named->id != own->id && (named->size > 0 || own->deleted))
      return "was replaced; reading the new file from its start";
    return own->deleted && !named ? "was deleted; waiting for a new file of that name" : "";
  }

  [[nodiscard]] std::size_t end(std::string_view why) const {
    if (notify_) notify_(path_ + ' ' + std::string(why));
    return 0;
  }

  std::shared_ptr<const Descriptor> file_;
  std::string path_;
  Notify notify_;
  std::size_t offset_ = 0;
  std::string tail_;  // The bytes before `offset_`.
  std::string_view departure_;
};

}  // namespace

std::optional<FileState> state_of(const std::string& path) { return state_at(AT_FDCWD, path.c_str(), 0); }
std::optional<FileState> state_of(const Descriptor& file) { return state_at(file.get(), "", AT_EMPTY_PATH); }

std::unique_ptr<Input> growing_file(std::shared_ptr<const Descriptor> file, std::string path, Notify notify) {
  return std::make_unique<GrowingFile>(std::move(file), std::move(path), std::move(notify));
}

}  // namespace tidemark::io::detail
