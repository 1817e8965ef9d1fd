#include "tidemark/io/detail/local_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "tidemark/io/detail/bookmark.hpp"
#include "tidemark/io/detail/disk.hpp"
#include "tidemark/io/detail/glob.hpp"
#include "tidemark/io/detail/held_file.hpp"

namespace tidemark::io::detail {
namespace {

class LocalBytes final : public RandomAccess {
 public:
  LocalBytes(HeldFile file, const FileState& state) : file_(std::move(file)), opened_as_(state) {
    file_.rest();
  }

  std::int64_t size() const override { return static_cast<std::int64_t>(opened_as_.size); }

  void read_at(std::int64_t offset, std::span<char> buffer, const std::stop_token& /*cancel*/) override {
    const std::scoped_lock lock(mutex_);
    const bool is_whole = file_.read(offset, buffer).value_or("").size() == buffer.size();
    if (!is_whole || file_.state().value_or(FileState{}).size != opened_as_.size)
      throw Error(file_.path() +
                  " was changed or deleted while it was being read; leave it as it is, and run again");
    file_.rest();
  }

 private:
  std::mutex mutex_;
  HeldFile file_;
  FileState opened_as_;
};

class Unending final : public ByteStream {
 public:
  explicit Unending(std::unique_ptr<ByteStream> file) : file_(std::move(file)) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::optional<std::size_t> count = file_->read(buffer);
    return count == 0U ? std::nullopt : count;
  }

  bool skip(std::int64_t count) override { return file_->skip(count); }

 private:
  std::unique_ptr<ByteStream> file_;
};

/// Whether they are text, with neither a line's end nor that of a JSON value.
bool stop_within_a_line(std::string_view last_bytes) {
  const auto is_binary = [](unsigned char byte) { return byte < '\t'; };
  return !last_bytes.empty() && last_bytes.find_last_of("\n\r}]") != last_bytes.size() - 1 &&
         std::ranges::none_of(last_bytes, is_binary);
}

class LocalFile final : public File {
 public:
  explicit LocalFile(std::string path) : path_(std::move(path)) {}

  std::string name() const override { return name_of(path_); }

  std::optional<std::int64_t> size() const override {
    if (is_stream(path_)) return std::nullopt;
    return state_of(path_).value_or(FileState{}).size;
  }

  std::unique_ptr<ByteStream> open(std::function<void()> wake) override {
    std::unique_ptr<ByteStream> input = open_file(path_, std::move(wake));
    return bookmarks_.follow(is_held_back_ ? std::make_unique<Unending>(std::move(input)) : std::move(input));
  }

  std::shared_ptr<RandomAccess> open_at_random() override {
    if (is_stream(path_)) return nullptr;
    auto [file, state] = opened();
    bookmarks_.take_ends(file, state.size);
    return std::make_shared<LocalBytes>(HeldFile(std::move(file), path_), state);
  }

  void give_bookmark(Block& block) const override {
    bookmarks_.give_bookmark(block, is_held_back_ ? more_follows : "");
  }

  bool verify(std::string_view saved) const override {
    const auto [file, state] = opened();
    const std::optional<FileBookmark> bookmark = FileBookmark::from(saved);
    if (bookmark && bookmark->is_in(file))
      return state.size > bookmark->tail.end || saved.ends_with(more_follows);
    throw Error(fmt::format(
        "{} has been {} since the last checkpoint, so the job cannot go on from there; put it back as it "
        "was, or use new state to read it afresh",
        path_, bookmark && state.size < bookmark->tail.end ? "shortened or replaced" : "replaced"));
  }

  // A writer that closes the file after each write is known only by where it stopped, a moment ago.
  bool hold_back_end() override {
    std::optional<HeldFile> file = is_stream(path_) ? std::nullopt : HeldFile::open(path_);
    if (!file) return false;
    const FileState state = file->state().value_or(FileState{});
    const bool is_fresh =
        std::chrono::nanoseconds{file_clock_ns() - state.modified_ns} < std::chrono::minutes{1};
    std::string last(std::min<std::uint64_t>(state.size, Fingerprint::most_bytes), '\0');
    is_held_back_ = file->has_writer().value_or(false) ||
                    (is_fresh && stop_within_a_line(file->read(state.size - last.size(), last).value_or("")));
    return is_held_back_;
  }

  std::string identity() const override {
    const std::optional<FileState> state = state_of(path_);
    if (!state || !state->is_regular) return {};
    // An inode is soon used again.
    return fmt::format("{} {}", state->id.inode,
                       state->id.born_ns != 0 ? state->id.born_ns : state->modified_ns);
  }

 private:
  static constexpr std::string_view more_follows = " and more";

  [[nodiscard]] std::pair<Descriptor, FileState> opened() const {
    Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const std::optional<FileState> state = file.is_open() ? state_of(file) : std::nullopt;
    if (!state) fail_to("open", path_);
    return {std::move(file), *state};
  }

  std::string path_;
  BookmarkTracker bookmarks_;
  bool is_held_back_ = false;
};

class LocalFiles final : public FileSystem {
 public:
  Files list(const std::string& pattern, const Notify& notify) override {
    Files files;
    for (std::string& path : pattern == "-" ? std::vector{pattern} : expand_glob(pattern, notify))
      files.push_back(local_file(std::move(path)));
    return files;
  }

  void publish(const fs::path& staged, const std::string& address) override {
    const fs::path target = follow_links(address);
    make_directories(directory_of(target), address);
    if (rename(staged.c_str(), target.c_str()) != 0) fail_to_write(address);
    sync_directory(directory_of(target), address);
  }

  void remove(const std::string& address) override {
    if (unlink(address.c_str()) == 0) return sync_directory(directory_of(address), address);
    if (errno != ENOENT) fail_to_write(address);
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_files() { return std::make_shared<LocalFiles>(); }
std::unique_ptr<File> local_file(std::string path) { return std::make_unique<LocalFile>(std::move(path)); }

void refuse_replaced(const std::string& name) {
  throw Error(name +
              " has been replaced since the last checkpoint, so the job cannot go on from there; use new "
              "state to read it afresh");
}

}  // namespace tidemark::io::detail
