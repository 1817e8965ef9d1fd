#pragma once

#include <cstddef>
#include <future>

#include "tidemark/io/detail/descriptor.hpp"

namespace tidemark::sinks {

using io::detail::Descriptor;

/// Syncs a growing file on another thread, so that the sync which commits it has little left to wait for.
/// Starting the kernel's writeback does less, since a virtual disk caches it all until it is told to flush.
///
/// The kernel reports a lost write to one sync only. So whoever commits the file must first call `finish`.
class EarlySync {
 public:
  static constexpr std::size_t sync_size = std::size_t{8} << 20U;

  /// `file` must outlive this.
  explicit EarlySync(const Descriptor& file) : file_(file) {}

  /// Counts a write, and starts a sync if `sync_size` bytes wait for one and none is under way.
  void wrote(std::size_t bytes);

  /// Waits for the sync that is under way. Returns the `errno` of the first that failed, or else 0.
  [[nodiscard]] int finish();

 private:
  const Descriptor& file_;
  std::future<int> running_;
  std::size_t unsynced_ = 0;
  int failure_ = 0;
};

}  // namespace tidemark::sinks
