// Follows log files: reads each line once, while the files grow and are rotated.
//
// A *log* is a followed path, such as `app.log`, and is one split. A *generation* is what was written there
// between two rotations. Rotation moves a generation from file to file, by renaming, copying or compressing
// it, so a generation is known by its content and not by a name or an inode:
//
//   generation   first seen as   after one rotation   after two
//   1            app.log         app.log.1            app.log.2.gz
//   2                            app.log              app.log.1
//   3                                                 app.log
//
// The split reads its generations oldest first, and its bookmarks keep the position in each. Whenever a file
// is not as expected, a *rescan* finds each generation again, and takes up the files that are new. What had
// been rotated before following began is the *baseline*, which is never read.
//
//   log_enumerator   turns patterns into logs, and groups the logs whose files may turn into each other's
//   split            reads one log, and generation reads one generation of it
//   rescan           compares the candidates on disk with the known generations, by the rules in matching
//   file_watcher     wakes a waiting split when one of its files changes
//   saved_state      is what checkpoints keep

#include <map>
#include <mutex>
#include <utility>

#include "files/file_split.hpp"
#include "follow/log_enumerator.hpp"
#include "follow/split.hpp"
#include "tidemark/io/detail/local_files.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/sources/files.hpp"

namespace tidemark::sources {

using detail::BlockSource;
using detail::BlockSplits;
using io::detail::FileId;
using io::detail::from_saved;
using io::detail::local_file;
using io::detail::real_clock;
using io::detail::Tag;
using io::detail::to_saved;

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
        context_(format_, options.encoding, following.skip_lost, real_clock()),
        enumerator_(patterns, context_) {
    check_patterns(patterns, format_);
  }

  ~FollowedSource() override { context_.watcher.stop(); }

  SourceTraits traits() const override {
    return {.endless = true, .watermark_delay = std::chrono::seconds{5}};
  }
  std::optional<ReadProgress> progress() const override { return progress_meter_.progress(); }
  void finish() override { format_.finish(); }
  void close() noexcept override { context_.watcher.stop(); }

  BlockSplits open(const Notify& notify) override {
    context_.notify = notify;
    const std::vector<FoundPath> found = enumerator_.open();
    is_open_ = true;
    context_.watcher.start([this] { look_for_new_paths(); });
    return splits_for(found);
  }

  BlockSplits discover(const std::function<void()>& wake) override {
    std::unique_lock lock(mutex_);
    if (!wake_) wake_ = wake;
    const std::vector<FoundPath> found = std::exchange(discovered_, {});
    lock.unlock();
    return splits_for(found);
  }

  std::string save() const override {
    if (!is_open_) return restored_;
    SavedLogs saved = enumerator_.save();
    saved.format = format_.save();
    return to_saved(logs_tag, saved);
  }

  void restore(std::string_view saved) override {
    restored_ = saved;
    if (std::optional<SavedLogs> logs = from_saved<SavedLogs>(logs_tag, saved)) {
      format_.restore(logs->format);
      enumerator_.restore(std::move(*logs));
      return;
    }
    const auto [of_format, read_earlier] = from_saved<SavedByFirstRelease>(first_release_tag, saved)
                                               .value_or(SavedByFirstRelease{std::string(saved), {}});
    format_.restore(of_format);
    enumerator_.restore_without_baseline(read_earlier);
  }

  /// Without the baseline, the files that have been rotated since the job began would pass for older ones.
  void start_over(std::string_view saved) override {
    std::optional<SavedLogs> logs = from_saved<SavedLogs>(logs_tag, saved);
    if (!logs) return;
    logs->format = format_.save();
    restored_ = to_saved(logs_tag, *logs);
    enumerator_.restore(std::move(*logs));
  }

 private:
  BlockSplits splits_for(const std::vector<FoundPath>& found) {
    BlockSplits splits;
    for (const FoundPath& each : found) {
      splits.push_back(each.log != nullptr ? log_split(*each.group, *each.log, context_)
                                           : file_split(local_file(each.path), format_, context_.notify,
                                                        Backlog::none, progress_meter_));
    }
    return splits;
  }

  /// Runs on the file watcher's thread.
  void look_for_new_paths() {
    // All splits have resumed once the run asks for more.
    if (const std::scoped_lock lock(mutex_); !wake_) return;
    const std::vector<FoundPath> found = enumerator_.discover();
    if (found.empty()) return;
    const std::scoped_lock lock(mutex_);
    discovered_.insert(discovered_.end(), found.begin(), found.end());
    wake_();
  }

  InputFormat format_;
  ProgressMeter progress_meter_;
  Context context_;
  LogEnumerator enumerator_;
  std::string restored_;
  bool is_open_ = false;

  std::mutex mutex_;  // For the rest.
  std::vector<FoundPath> discovered_;
  std::function<void()> wake_;
};

}  // namespace
}  // namespace follow

std::unique_ptr<BlockSource> detail::followed_blocks(const std::vector<std::string>& paths,
                                                     const std::vector<Field>& fields,
                                                     const FormatOptions& options,
                                                     const FollowOptions& following) {
  return unnested(fields, options, [&](const std::vector<Field>& decoded) {
    return std::make_unique<follow::FollowedSource>(paths, decoded, options, following);
  });
}

}  // namespace tidemark::sources
