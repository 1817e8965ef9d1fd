#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "follow/log_group.hpp"
#include "follow/rescan.hpp"
#include "follow/saved_state.hpp"

namespace tidemark::sources::follow {

/// A path that is to have a split. A pipe has no group and no log.
struct FoundPath {
  std::string path;
  std::string pattern;
  LogGroup* group = nullptr;
  FollowedLog* log = nullptr;
};

/// Turns the paths that a source's patterns match into logs, and those into groups. It is for one thread at
/// a time, except that `save` may be called at any time after `open`.
class LogEnumerator {
 public:
  LogEnumerator(std::vector<std::string> patterns, Context& context)
      : patterns_(std::move(patterns)), context_(context) {}

  void restore(SavedLogs saved) { earlier_ = std::move(saved); }

  /// Restores state of release 0.1.0, which had no `SavedLogs`. `read_earlier` has the files that were read
  /// to their ends, with their paths.
  void restore_without_baseline(const std::map<FileId, std::string>& read_earlier);

  [[nodiscard]] std::vector<FoundPath> open();

  /// The paths that have come to match since. It rescans, so all splits must have resumed.
  [[nodiscard]] std::vector<FoundPath> discover();

  /// Fills in all of `SavedLogs` but `format`.
  [[nodiscard]] SavedLogs save() const;

 private:
  /// The last run's logs, less those of patterns that are no longer given and do not match any more.
  [[nodiscard]] std::vector<FoundPath> restore_groups();
  /// What the patterns match, each path once. One that the last run has followed may match nothing for now.
  [[nodiscard]] std::vector<FoundPath> list(const std::vector<FoundPath>& restored);
  /// Takes out those that need no split, as an empty one would hold the watermark.
  void add_logs(std::vector<FoundPath>& listed);
  /// Whether it was rotated from one of the group's logs since the last run.
  [[nodiscard]] bool is_read_by_its_root(const FoundPath& found, const LogGroup& group,
                                         const std::set<const FollowedLog*>& new_logs) const;
  void pass_over_those_read_earlier(const std::vector<FoundPath*>& added);
  [[nodiscard]] std::optional<std::int64_t> since_ns(const std::string& pattern) const;
  [[nodiscard]] LogGroup* group_for(const std::string& path);
  [[nodiscard]] LogGroup& add_group(const std::string& root);
  void add_log(FoundPath& found, LogGroup& group, bool is_initial);
  void restore_log(FoundPath& found, LogGroup& group, const SavedLog& saved);
  void consider(FoundPath match, std::vector<FoundPath>& found);
  [[nodiscard]] Verdict verdict_on_new_path(const std::string& path, const LogGroup* group);

  std::vector<std::string> patterns_;
  Context& context_;
  std::map<std::string, std::int64_t> followed_since_ns_;
  std::set<std::string> hiding_patterns_;                // Those that have been said to pass over some file.
  std::unordered_map<std::string, LogGroup*> group_of_;  ///< By its root, and by each of its logs' paths.
  std::map<std::string, FileState> passed_over_;         ///< Matches that need no split while they stay so.

  // What the last run left.
  SavedLogs earlier_;
  std::map<std::string, SavedLog> of_other_patterns_;
  bool lacks_baseline_ = false;
  std::map<std::pair<std::uint64_t, std::int64_t>, std::string> read_earlier_;  ///< By inode and birth.

  mutable std::mutex mutex_;  ///< For `groups_`.
  std::vector<std::unique_ptr<LogGroup>> groups_;
};

}  // namespace tidemark::sources::follow
