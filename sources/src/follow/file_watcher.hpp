#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/file_state.hpp"

namespace tidemark::sources::follow {

using io::detail::Clock;
using io::detail::Descriptor;
using io::detail::FileState;

/// How a file was when it was last looked at.
struct FileSnapshot {
  /// Looks now.
  [[nodiscard]] static FileSnapshot of(const std::string& path);

  [[nodiscard]] bool has_changed() const;

  std::string path;
  std::optional<FileState> state;
  bool is_uncertain = false;             ///< A change would not show, so one is assumed.
  std::weak_ptr<const Descriptor> file;  ///< If it is still open, it stands for the path.
};

/// Looks for changes to followed files, on a thread of its own. It looks at intervals, since the kernel
/// announces no changes that other machines make. Safe on several threads.
class FileWatcher {
 public:
  explicit FileWatcher(const Clock& clock) : clock_(clock) {}

  /// `look_for_new_paths` is called on that thread, a few times less often.
  void start(std::function<void()> look_for_new_paths);
  void stop() { thread_ = {}; }

  /// Calls `wake` once, when one of the files has changed, unless `split` is watched anew or forgotten first.
  void watch(const void* split, std::vector<FileSnapshot> files, std::function<void()> wake);
  void forget(const void* split);

 private:
  struct Watch {
    std::vector<FileSnapshot> files;
    std::function<void()> wake;
  };

  void run(const std::stop_token& stop, const std::function<void()>& look_for_new_paths);
  void look_for_changes();

  const Clock& clock_;
  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<const Watch>> watches_;
  std::jthread thread_;
};

}  // namespace tidemark::sources::follow
