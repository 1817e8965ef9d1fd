#pragma once

#include <mutex>
#include <set>
#include <string>

#include "follow/claims.hpp"
#include "follow/directories.hpp"
#include "follow/file_watcher.hpp"
#include "tidemark/io/detail/blocks.hpp"

namespace tidemark::sources::follow {

using io::detail::InputFormat;

/// What the splits of one followed source share. Safe on several threads.
class Context {
 public:
  Context(const InputFormat& input_format, std::string text_encoding, bool skip_lost,
          const Clock& time_source)
      : format(input_format), encoding(std::move(text_encoding)), skips_lost(skip_lost), clock(time_source) {}

  void say(const std::string& notice) const {
    if (notify) notify(notice);
  }

  void say_once(const std::string& notice) {
    std::unique_lock lock(mutex_);
    const bool is_new = said_.insert(notice).second;
    lock.unlock();
    if (is_new) say(notice);
  }

  [[nodiscard]] static std::string not_read_again(const std::string& path, const std::string& read_as) {
    return path + " has been read as " + read_as + ", and is not read again";
  }

  const InputFormat& format;
  const std::string encoding;
  const bool skips_lost;
  const Clock& clock;
  Notify notify;
  Claims claims;
  Directories directories;
  FileWatcher watcher{clock};

 private:
  std::mutex mutex_;
  std::set<std::string> said_;
};

}  // namespace tidemark::sources::follow
