#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "growing_file.hpp"

namespace tidemark::io::detail {

/// Looks for changes to followed files, and for new ones, on a thread of its own. It looks at intervals,
/// since the kernel announces no changes that other machines make. Safe on several threads.
class FileWatcher {
 public:
  using Wake = std::function<void()>;
  using Claims = std::map<FileId, std::string>;

  /// `listed` is what `patterns` matched at first, and `left_earlier` what `left` gave in the last run.
  FileWatcher(std::vector<std::string> patterns, const std::vector<std::string>& listed,
              const Claims& left_earlier, Notify notify);

  /// Calls `wake` once, when `has_changed` holds, unless `path` is watched anew or forgotten before that.
  void watch(const std::string& path, std::function<bool()> has_changed, Wake wake);
  void forget(const std::string& path);

  /// The paths that have come to match since the last call. `wake` is called when there are more.
  [[nodiscard]] std::vector<std::string> take_new_paths(const Wake& wake);

  /// Gives a file to the first path that asks, so that one that is renamed or linked is not read twice.
  [[nodiscard]] bool claim(const FileId& file, const std::string& path);

  /// Notes that a claimed file has been read to its end. `left` gives those, for the next run to pass over.
  void leave(const FileId& file);
  [[nodiscard]] Claims left();

 private:
  struct Watch {
    std::function<bool()> has_changed;
    Wake wake;
  };

  void run(const std::stop_token& stop);
  void look_for_changes();
  void look_for_new_paths();
  [[nodiscard]] std::vector<std::string> matches_of(const std::string& pattern);
  [[nodiscard]] bool is_free_for(const FileId& file, const std::string& path);
  void say_once(const std::string& notice);

  std::vector<std::string> patterns_;
  std::set<std::string> known_paths_;  // Only the thread uses it.
  Notify notify_;

  std::mutex watches_mutex_;
  std::map<std::string, Watch> watches_;

  std::mutex mutex_;  // For the rest. It is never held while the file system is asked.
  Claims claims_;
  Claims left_;
  std::set<std::string> said_;
  std::vector<std::string> new_paths_;
  Wake wake_for_new_paths_;

  std::jthread thread_;
};

}  // namespace tidemark::io::detail
