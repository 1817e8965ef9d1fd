#include "tidemark/sources/files.hpp"

#include <fcntl.h>

#include "file_input.hpp"
#include "file_watcher.hpp"
#include "growing_file.hpp"

namespace tidemark {
namespace io::detail {
namespace {

/// A file or a pipe, read to its end.
class FileSplit final : public BlockSplit {
 public:
  FileSplit(std::string path, const InputFormat& format, Notify notify, Backlog while_waiting)
      : path_(std::move(path)), format_(format), notify_(std::move(notify)), while_waiting_(while_waiting) {}

  std::string name() const override { return name_of(path_); }

  PolledBlock poll(const PollRequest& request) override {
    if (ended_) return {.ended = true};
    if (!framer_) {
      // Only the first opening has anything new to say.
      framer_ = format_.open(name(), open_file(path_, request.wake), start_, std::exchange(notify_, nullptr));
    }
    PolledBlock polled = framer_->poll(request.max_records);
    ended_ = polled.ended;
    if (ended_) framer_.reset();
    polled.backlog = while_waiting_;
    return polled;
  }

  bool seek(Position position) override {
    if (!is_rereadable(path_)) return false;
    framer_.reset();
    start_ = position;
    ended_ = false;
    return true;
  }

 private:
  std::string path_;
  const InputFormat& format_;
  Notify notify_;
  Backlog while_waiting_;
  Position start_;
  std::unique_ptr<Framer> framer_;  // Null while the file is closed.
  bool ended_ = false;
};

/// The files that have one path, one after another, each read as it grows.
class FollowedSplit final : public BlockSplit {
 public:
  FollowedSplit(std::string path, const InputFormat& format, Notify notify, FileWatcher& watcher)
      : path_(std::move(path)), format_(format), notify_(std::move(notify)), watcher_(watcher) {}

  ~FollowedSplit() override { watcher_.forget(path_); }

  std::string name() const override { return path_; }

  PolledBlock poll(const PollRequest& request) override {
    while (true) {
      // Taken before reading, so that no change can fall between the two.
      const std::optional<FileState> named = state_of(path_);
      if (!framer_) open();
      const std::optional<FileState> held = state_of(*file_);

      PolledBlock polled = framer_ ? framer_->poll(request.max_records) : PolledBlock{};
      if (polled.block) return polled;
      if (!polled.ended) {
        const auto has_changed = [named, held, path = path_, file = file_] {
          return state_of(path) != named || state_of(*file) != held;
        };
        watcher_.watch(path_, has_changed, request.wake);
        return {.backlog = Backlog::none};
      }
      framer_.reset();
      file_ = std::make_shared<Descriptor>();
    }
  }

 private:
  /// Does nothing if the path has no file, or one that is another split's.
  void open() {
    Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file.is_open() && errno == ENOENT) return;
    const std::optional<FileState> state = file.is_open() ? state_of(file) : std::nullopt;
    if (!state) fail_to("open", path_);
    if (!watcher_.claim(state->id, path_)) return;
    file_ = std::make_shared<Descriptor>(std::move(file));
    framer_ = format_.open(path_, growing_file(file_, path_, notify_), {}, notify_);
  }

  std::string path_;
  const InputFormat& format_;
  Notify notify_;
  FileWatcher& watcher_;
  std::shared_ptr<const Descriptor> file_ = std::make_shared<Descriptor>();
  std::unique_ptr<Framer> framer_;  // Null between files.
};

class FileSource : public BlockSource {
 public:
  FileSource(std::vector<std::string> patterns, const std::vector<Field>& fields,
             const FormatOptions& options)
      : patterns_(std::move(patterns)), format_(fields, options) {
    if (patterns_.empty()) throw InvalidPipeline("a file source needs a path; give a file, a glob or -");
  }

  BlockSplits open(const Notify& notify) override {
    BlockSplits splits;
    for (const std::string& path : list_files(patterns_, notify))
      splits.push_back(std::make_unique<FileSplit>(path, format_, notify, Backlog::unread));
    return splits;
  }

  void finish() override { format_.finish(); }

 protected:
  std::vector<std::string> patterns_;
  InputFormat format_;
};

class FollowedSource final : public FileSource {
 public:
  using FileSource::FileSource;

  SourceTraits traits() const override {
    return {.endless = true, .watermark_delay = std::chrono::seconds{5}};
  }

  BlockSplits open(const Notify& notify) override {
    notify_ = notify;
    const std::vector<std::string> paths = list_files(patterns_, notify);
    watcher_ = std::make_unique<FileWatcher>(patterns_, paths, notify);
    return splits_for(paths);
  }

  BlockSplits discover(const std::function<void()>& wake) override {
    return splits_for(watcher_->take_new_paths(wake));
  }

  void close() noexcept override { watcher_.reset(); }

 private:
  BlockSplits splits_for(const std::vector<std::string>& paths) {
    BlockSplits splits;
    for (const std::string& path : paths) {
      if (!is_stream(path)) {
        splits.push_back(std::make_unique<FollowedSplit>(path, format_, notify_, *watcher_));
      } else {
        splits.push_back(std::make_unique<FileSplit>(path, format_, notify_, Backlog::none));
      }
    }
    return splits;
  }

  Notify notify_;
  std::unique_ptr<FileWatcher> watcher_;
};

}  // namespace

std::unique_ptr<BlockSource> file_blocks(std::vector<std::string> paths, const std::vector<Field>& fields,
                                         const FormatOptions& options) {
  return std::make_unique<FileSource>(std::move(paths), fields, options);
}

std::unique_ptr<BlockSource> followed_blocks(std::vector<std::string> paths, const std::vector<Field>& fields,
                                             const FormatOptions& options) {
  return std::make_unique<FollowedSource>(std::move(paths), fields, options);
}

}  // namespace io::detail

std::unique_ptr<Source<Row>> row_files(std::vector<std::string> paths, const std::vector<Field>& fields,
                                       const FormatOptions& options) {
  return io::detail::typed_source<Row>(io::detail::file_blocks(std::move(paths), fields, options),
                                       io::detail::FillRow{});
}

std::unique_ptr<Source<Row>> row_follow(std::vector<std::string> paths, const std::vector<Field>& fields,
                                        const FormatOptions& options) {
  return io::detail::typed_source<Row>(io::detail::followed_blocks(std::move(paths), fields, options),
                                       io::detail::FillRow{});
}

}  // namespace tidemark
