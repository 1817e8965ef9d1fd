#include "file_watcher.hpp"

#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <utility>

#include "tidemark/sources/detail/glob.hpp"

namespace tidemark::io::detail {
namespace {

// The pause grows with the number of files, so that looking takes a fixed share of a core.
constexpr Duration least_pause{100};
constexpr Duration pause_for_each_file{1};
constexpr unsigned looks_between_listings = 5;

FileWatcher::Claims still_listed(const FileWatcher::Claims& claims, const std::vector<std::string>& listed) {
  // A device may get another number when the machine starts.
  std::map<std::pair<std::uint64_t, std::int64_t>, std::string> owners;
  for (const auto& [file, owner] : claims) owners[{file.inode, file.born_ns}] = owner;
  FileWatcher::Claims kept;
  for (const std::string& path : listed) {
    const std::optional<FileState> state = state_of(path);
    if (!state) continue;
    if (const auto found = owners.find({state->id.inode, state->id.born_ns}); found != owners.end())
      kept[state->id] = found->second;
  }
  return kept;
}

}  // namespace

FileWatcher::FileWatcher(std::vector<std::string> patterns, const std::vector<std::string>& listed,
                         const Claims& left_earlier, Notify notify)
    : patterns_(std::move(patterns)),
      known_paths_(listed.begin(), listed.end()),
      notify_(std::move(notify)),
      claims_(still_listed(left_earlier, listed)),
      left_(claims_),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void FileWatcher::watch(const std::string& path, std::function<bool()> has_changed, Wake wake) {
  const std::scoped_lock lock(watches_mutex_);
  watches_[path] = {std::move(has_changed), std::move(wake)};
}

void FileWatcher::forget(const std::string& path) {
  const std::scoped_lock lock(watches_mutex_);
  watches_.erase(path);
}

std::vector<std::string> FileWatcher::take_new_paths(const Wake& wake) {
  const std::scoped_lock lock(mutex_);
  if (!wake_for_new_paths_) wake_for_new_paths_ = wake;
  return std::exchange(new_paths_, {});
}

bool FileWatcher::claim(const FileId& file, const std::string& path) {
  std::unique_lock lock(mutex_);
  claims_.try_emplace(file, path);
  lock.unlock();
  return is_free_for(file, path);
}

void FileWatcher::leave(const FileId& file) {
  const std::scoped_lock lock(mutex_);
  left_[file] = claims_[file];
}

FileWatcher::Claims FileWatcher::left() {
  const std::scoped_lock lock(mutex_);
  return left_;
}

bool FileWatcher::is_free_for(const FileId& file, const std::string& path) {
  std::unique_lock lock(mutex_);
  const std::string owner = claims_.contains(file) ? claims_[file] : path;
  lock.unlock();
  if (owner != path) say_once(fmt::format("{} has been read as {}, and is not read again", path, owner));
  return owner == path;
}

void FileWatcher::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  for (unsigned look = 1;; ++look) {
    const Duration pause =
        least_pause + pause_for_each_file * static_cast<Duration::rep>(known_paths_.size());
    if (stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) return;
    look_for_changes();
    if (look % looks_between_listings == 0) look_for_new_paths();
  }
}

void FileWatcher::look_for_changes() {
  const std::scoped_lock lock(watches_mutex_);
  std::erase_if(watches_, [](const auto& entry) {
    const Watch& watch = entry.second;
    if (!watch.has_changed()) return false;
    if (watch.wake) watch.wake();
    return true;
  });
}

void FileWatcher::look_for_new_paths() {
  std::vector<std::string> found;
  for (const std::string& pattern : patterns_) {
    for (const std::string& path : matches_of(pattern)) {
      if (known_paths_.contains(path)) continue;
      if (const auto state = state_of(path); !state || !is_free_for(state->id, path)) continue;
      known_paths_.insert(path);
      found.push_back(path);
    }
  }
  if (found.empty()) return;
  const std::scoped_lock lock(mutex_);
  new_paths_.insert(new_paths_.end(), found.begin(), found.end());
  if (wake_for_new_paths_) wake_for_new_paths_();
}

std::vector<std::string> FileWatcher::matches_of(const std::string& pattern) try {
  return known_paths_.contains(pattern) ? std::vector<std::string>{} : expand_glob(pattern);
} catch (const InvalidPipeline&) {
  return {};  // Nothing matches for now.
} catch (const Error& error) {
  say_once(fmt::format("{}; new files that match {} go unread while that lasts", error.what(), pattern));
  return {};
}

void FileWatcher::say_once(const std::string& notice) {
  std::unique_lock lock(mutex_);
  const bool is_new = said_.insert(notice).second;
  lock.unlock();
  if (is_new && notify_) notify_(notice);
}

}  // namespace tidemark::io::detail
