#include "follow/file_watcher.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <utility>

namespace tidemark::sources::follow {

using io::detail::file_clock_ns;
using io::detail::is_unsettled;
using io::detail::state_of;
using io::detail::SteadyTime;

FileSnapshot FileSnapshot::of(const std::string& path) {
  const std::int64_t now = file_clock_ns();
  const std::optional<FileState> found = state_of(path);
  return {path, found, found && is_unsettled(*found, now)};
}

bool FileSnapshot::has_changed() const {
  if (is_uncertain) return true;
  const std::shared_ptr<const Descriptor> open = file.lock();
  return (open ? state_of(*open) : state_of(path)) != state;
}

void FileWatcher::start(std::function<void()> look_for_new_paths) {
  thread_ = std::jthread(
      [this, look = std::move(look_for_new_paths)](const std::stop_token& stopping) { run(stopping, look); });
}

void FileWatcher::watch(const void* split, std::vector<FileSnapshot> files, std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  watches_[split] = std::make_shared<Watch>(Watch{std::move(files), std::move(wake)});
}

void FileWatcher::forget(const void* split) {
  const std::scoped_lock lock(mutex_);
  watches_.erase(split);
}

void FileWatcher::run(const std::stop_token& stop, const std::function<void()>& look_for_new_paths) {
  // Each kind of look waits twenty times as long as it took, so that it takes a small share of a core.
  const auto timed = [this](const auto& look, std::chrono::milliseconds least_pause) {
    const SteadyTime began = clock_.steady_time();
    look();
    const SteadyTime now = clock_.steady_time();
    return now + std::clamp<SteadyTime::duration>(20 * (now - began), least_pause, std::chrono::seconds{5});
  };
  constexpr std::chrono::milliseconds between_looks{100};
  constexpr std::chrono::milliseconds between_listings{500};

  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  SteadyTime next_look = clock_.steady_time() + between_looks;
  SteadyTime next_listing = clock_.steady_time() + between_listings;
  while (!stopped.wait_until(lock, stop, next_look, [&] { return stop.stop_requested(); })) {
    if (next_listing <= next_look) next_listing = timed(look_for_new_paths, between_listings);
    next_look = timed([this] { look_for_changes(); }, between_looks);
  }
}

void FileWatcher::look_for_changes() {
  std::unique_lock lock(mutex_);
  const std::vector<std::pair<const void*, std::shared_ptr<const Watch>>> all(watches_.begin(),
                                                                              watches_.end());
  lock.unlock();
  for (const auto& [split, watched] : all) {
    if (std::ranges::none_of(watched->files, &FileSnapshot::has_changed)) continue;
    const std::scoped_lock waking(mutex_);
    const auto found = watches_.find(split);
    if (found == watches_.end() || found->second != watched) continue;
    watches_.erase(found);
    if (watched->wake) watched->wake();
  }
}

}  // namespace tidemark::sources::follow
