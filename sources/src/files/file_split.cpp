#include "files/file_split.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::sources {

using io::detail::Framer;

namespace {

class FileSplit final : public BlockSplit {
 public:
  FileSplit(std::unique_ptr<File> file, const InputFormat& format, Notify notify,
            std::optional<Backlog> while_waiting, ProgressMeter& progress_meter)
      : file_(std::move(file)),
        size_(file_->size()),
        format_(format),
        notify_(std::move(notify)),
        while_waiting_(while_waiting),
        file_meter_(progress_meter, size_) {}

  std::string name() const override { return file_->name(); }
  bool has_writer() const override { return !size_; }
  bool has_grown() const override { return has_grown_; }

  PolledBlock poll(const PollRequest& request) override {
    if (ended_) return {.ended = true};
    if (!framer_) framer_ = open(request.wake);
    PolledBlock polled = framer_->poll(request.max_records);
    if (polled.block) file_->give_bookmark(*polled.block);
    if (const std::optional<double> share = framer_->share_passed()) file_meter_.fetch_to_share(*share);
    if (!polled.block && !while_waiting_) polled.ended = true;
    file_meter_.note_poll(polled);
    if (polled.block) polled.block = file_meter_.meter(std::move(polled.block));
    ended_ = polled.ended;
    if (ended_) framer_.reset();
    polled.backlog = while_waiting_.value_or(Backlog::unread);
    return polled;
  }

  bool seek(Position position) override {
    if (!size_) return false;
    framer_.reset();
    start_ = position;
    file_meter_.start_at(position.offset);
    ended_ = false;
    return true;
  }

  void resume(Position position, std::string_view bookmark) override {
    if (seek(position)) {
      has_grown_ = file_->verify(bookmark);
    } else if (notify_) {
      notify_(name() +
              " cannot be read again, so the job goes on with what it now gives; whatever the last "
              "run took from it after its last checkpoint is not read");
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Framer> open(const std::function<void()>& wake) {
    if (format_.needs_random_access(name()))
      return format_.open_at_random(name(), file_->open_at_random(), start_, wake);
    // Only the first opening has anything new to say.
    return format_.open(name(), file_meter_.follow(file_->open(wake)), start_,
                        std::exchange(notify_, nullptr));
  }

  std::unique_ptr<File> file_;
  std::optional<std::int64_t> size_;
  const InputFormat& format_;
  Notify notify_;
  std::optional<Backlog> while_waiting_;
  ProgressMeter::FileMeter file_meter_;
  Position start_;
  std::unique_ptr<Framer> framer_;  // Null while the file is closed.
  bool ended_ = false;
  bool has_grown_ = true;
};

bool may_have_folder_fields(std::string_view pattern) {
  const std::string_view folders = pattern.substr(0, pattern.rfind('/') + 1);
  return folders.find_first_of("=*?[") != std::string_view::npos || pattern.ends_with("**");
}

}  // namespace

std::unique_ptr<BlockSplit> file_split(std::unique_ptr<File> file, const InputFormat& format, Notify notify,
                                       std::optional<Backlog> while_waiting, ProgressMeter& progress_meter) {
  return std::make_unique<FileSplit>(std::move(file), format, std::move(notify), while_waiting,
                                     progress_meter);
}

void check_patterns(const std::vector<std::string>& patterns, const InputFormat& format) {
  if (patterns.empty()) throw InvalidPipeline("a file source needs a path; give a file, a glob or -");
  if (std::ranges::none_of(patterns, may_have_folder_fields)) format.require_fields();
}

}  // namespace tidemark::sources
