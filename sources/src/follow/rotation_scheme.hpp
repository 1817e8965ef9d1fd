#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "follow/directories.hpp"
#include "follow/rotated_name.hpp"

namespace tidemark::sources::follow {

struct FollowedLog;

/// How a group's files are named when they are rotated: which names are rotated forms of a group's followed
/// paths.
class RotationScheme {
 public:
  struct RotatedFrom {
    FollowedLog* log = nullptr;
    RotatedName name;

    /// Whether the baseline has the old files with such names, so that any other is new.
    bool is_in_baseline = false;
  };

  /// `log` is null for a path that is not followed, though rotated forms of it are.
  void add_root(const std::string& path, FollowedLog* log);

  /// Takes note that rotation has put one of the log's files at `path`. Returns whether that was news.
  bool learn(FollowedLog& log, const std::string& path);

  /// Takes note that the baseline now has the old files with the names that have been learnt.
  void settle();

  /// The paths that were news and have been settled, each with its log. `learn` can be told them again.
  [[nodiscard]] std::span<const std::pair<const FollowedLog*, std::string>> learnt_paths() const {
    return std::span(learnt_paths_).first(settled_paths_);
  }

  /// The log that a file of this name was rotated from, if the name is enough to tell.
  [[nodiscard]] std::optional<RotatedFrom> source_of(const std::string& path) const;

  /// Whether the name may be a rotated form of a root.
  [[nodiscard]] bool may_be_rotated(const std::string& path) const;

  /// Whether the name may be a rotated form of one of the log's roots.
  [[nodiscard]] bool may_be_rotated_from(const std::string& path, const FollowedLog& log) const;

  /// All existing paths that `may_be_rotated`, sorted.
  [[nodiscard]] std::vector<std::string> list(Directories& directories) const;

  [[nodiscard]] std::set<std::string> directories_of(const FollowedLog& log) const;

 private:
  struct Root {
    FollowedLog* log = nullptr;
    bool is_settled = true;
  };

  std::map<std::string, Root> roots_;
  std::map<std::string, bool> shapes_;  ///< Whether each is settled.
  std::vector<std::pair<const FollowedLog*, std::string>> learnt_paths_;
  std::size_t settled_paths_ = 0;
};

}  // namespace tidemark::sources::follow
