#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "follow/generation.hpp"
#include "follow/rotation_scheme.hpp"
#include "tidemark/io/detail/deadline.hpp"

namespace tidemark::sources::follow {

using io::detail::SteadyTime;

using Generations = std::vector<std::unique_ptr<Generation>>;

/// A followed path, which is one split, and all that has been written there.
struct FollowedLog {
  std::string path;
  std::string pattern;  ///< The input that named it.

  /// Whether the log was matched when its pattern was first followed. It then begins with the file at its
  /// path, even if that is a rotated form of another log.
  bool is_initial = false;
  bool has_begun = false;  ///< It has given a block, in any run.

  Generations generations;  ///< The oldest first.

  // What the last rescan found.
  std::optional<FileSnapshot> scanned;  ///< Its path, as it was then.
  std::vector<FileSnapshot> undecided;  ///< Files that call for another rescan if they change.
  bool is_replaced = false;             ///< Its file has left its path, and no notice has said so.

  /// A file that is missing from among its numbered ones, and since when.
  struct Gap {
    std::string path;
    std::vector<FileId> among;
    SteadyTime since;
  };
  std::optional<Gap> gap;

  bool has_given = false;  ///< It has given a block in this run.
  std::function<void()> wake;

  [[nodiscard]] bool is_unread_initial() const { return is_initial && !has_begun; }

  /// The generation at its path, or null.
  [[nodiscard]] Generation* current() const;
};

/// The logs whose files rotation may turn into each other's, such as `app.log` and `app.log.1`. Usually there
/// is one.
struct LogGroup {
  explicit LogGroup(std::string root_path);

  FollowedLog& add_log(const std::string& path, const std::string& pattern, bool is_initial);

  /// Takes the log's rotated files into the baseline: all, or those that were last written before `since_ns`.
  void take_baseline(FollowedLog& log, Context& context, std::optional<std::int64_t> since_ns);

  /// Takes one file into the baseline.
  void pass_over(const std::string& path);

  void resume(FollowedLog& log, std::vector<SavedGeneration> generations, Context& context);

  std::mutex mutex;  ///< Guards the whole group, its logs included.
  std::string root;
  std::list<FollowedLog> logs;
  RotationScheme scheme;

  /// What had been rotated before following began. It is not read, under whatever name it turns up.
  Generations baseline;

  /// False until the first rescan after state that has none. That tells old files from new by their names.
  bool has_baseline = true;
};

}  // namespace tidemark::sources::follow
