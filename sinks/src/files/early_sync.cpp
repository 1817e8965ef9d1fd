#include "files/early_sync.hpp"

#include <unistd.h>

#include <cerrno>
#include <chrono>

namespace tidemark::sinks {

void EarlySync::wrote(std::size_t bytes) {
  unsynced_ += bytes;
  if (unsynced_ < sync_size) return;
  if (running_.valid() && running_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) return;
  if (finish() != 0) return;
  unsynced_ = 0;
  running_ =
      std::async(std::launch::async, [file = file_.get()] { return fdatasync(file) == 0 ? 0 : errno; });
}

int EarlySync::finish() {
  if (running_.valid()) failure_ = running_.get();
  return failure_;
}

}  // namespace tidemark::sinks
