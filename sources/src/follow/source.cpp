#include <map>
#include <mutex>
#include <utility>

#include "file_split.hpp"
#include "follow/roster.hpp"
#include "follow/split.hpp"
#include "tidemark/io/detail/local_files.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sources/files.hpp"

namespace tidemark::io::detail {
namespace follow {
namespace {

constexpr Tag logs_tag{"followed logs"};

/// What 0.1.0 kept: the format's part, and the files that it had read to their ends, with their paths.
using SavedByFirstRelease = std::pair<std::string, std::map<FileId, std::string>>;
constexpr Tag first_release_tag{"followed source"};

class FollowedSource final : public BlockSource {
 public:
  FollowedSource(const std::vector<std::string>& patterns, const std::vector<Field>& fields,
                 const FormatOptions& options, const FollowOptions& following)
      : format_(fields, options),
        shared_(format_, options.encoding, following.skip_lost),
        roster_(patterns, shared_) {
    check_patterns(patterns, format_);
  }

  ~FollowedSource() override { shared_.watcher.stop(); }

  SourceTraits traits() const override {
    return {.endless = true, .watermark_delay = std::chrono::seconds{5}};
  }
  std::optional<ReadProgress> progress() const override { return odometer_.progress(); }
  void finish() override { format_.finish(); }
  void close() noexcept override { shared_.watcher.stop(); }

  BlockSplits open(const Notify& notify) override {
    shared_.notify = notify;
    const std::vector<Found> found = roster_.open();
    is_open_ = true;
    shared_.watcher.start([this] { look_for_new_paths(); });
    return splits_for(found);
  }

  BlockSplits discover(const std::function<void()>& wake) override {
    std::unique_lock lock(mutex_);
    if (!wake_) wake_ = wake;
    const std::vector<Found> found = std::exchange(discovered_, {});
    lock.unlock();
    return splits_for(found);
  }

  std::string save() const override {
    if (!is_open_) return restored_;
    SavedLogs saved = roster_.save();
    saved.format = format_.save();
    return to_saved(logs_tag, saved);
  }

  void restore(std::string_view saved) override {
    restored_ = saved;
    if (std::optional<SavedLogs> logs = from_saved<SavedLogs>(logs_tag, saved)) {
      format_.restore(logs->format);
      roster_.restore(std::move(*logs));
      return;
    }
    const auto [of_format, read_earlier] = from_saved<SavedByFirstRelease>(first_release_tag, saved)
                                               .value_or(SavedByFirstRelease{std::string(saved), {}});
    format_.restore(of_format);
    roster_.restore_without_baseline(read_earlier);
  }

  /// Without the baseline, the files that have been rotated since the job began would pass for older ones.
  void start_over(std::string_view saved) override {
    std::optional<SavedLogs> logs = from_saved<SavedLogs>(logs_tag, saved);
    if (!logs) return;
    logs->format = format_.save();
    restored_ = to_saved(logs_tag, *logs);
    roster_.restore(std::move(*logs));
  }

 private:
  BlockSplits splits_for(const std::vector<Found>& found) {
    BlockSplits splits;
    for (const Found& each : found) {
      splits.push_back(each.log != nullptr ? log_split(*each.family, *each.log, shared_)
                                           : file_split(local_file(each.path), format_, shared_.notify,
                                                        Backlog::none, odometer_));
    }
    return splits;
  }

  /// On the watcher's thread.
  void look_for_new_paths() {
    // All splits have resumed once the run asks for more.
    if (const std::scoped_lock lock(mutex_); !wake_) return;
    const std::vector<Found> found = roster_.discover();
    if (found.empty()) return;
    const std::scoped_lock lock(mutex_);
    discovered_.insert(discovered_.end(), found.begin(), found.end());
    wake_();
  }

  InputFormat format_;
  Odometer odometer_;
  Shared shared_;
  Roster roster_;
  std::string restored_;
  bool is_open_ = false;

  std::mutex mutex_;  // For the rest.
  std::vector<Found> discovered_;
  std::function<void()> wake_;
};

}  // namespace
}  // namespace follow

std::unique_ptr<BlockSource> followed_blocks(const std::vector<std::string>& paths,
                                             const std::vector<Field>& fields, const FormatOptions& options,
                                             const FollowOptions& following) {
  return unnested(fields, options, [&](const std::vector<Field>& decoded) {
    return std::make_unique<follow::FollowedSource>(paths, decoded, options, following);
  });
}

}  // namespace tidemark::io::detail
