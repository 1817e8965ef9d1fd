#include "state/log_store.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::detail {

void LogStore::put(const ByteLog& log, Encoder& out) {
  ByteLog::Trail& trail = log.trail();
  trail.store = this;
  // A short tail travels with its key, which keeps the extents few.
  if (log.tail_.size() >= ByteLog::long_size) {
    trail.last_extent = extend(trail.spilled == 0 ? none : trail.last_extent, log.tail_);
    trail.spilled += std::exchange(log.tail_, {}).size();
  }
  out.put_byte(1);
  out.put_blob(log.tail_);
  out.put_count(trail.last_extent);
  out.put_count(std::exchange(trail.spilled, 0));
  out.put_count(trail.saved_at);
  out.put_count(trail.saved_size);
}

ByteLog LogStore::get(Decoder& in) {
  ByteLog log;
  log.append(in.get_blob());
  ByteLog::Trail& trail = log.trail();
  trail.store = this;
  trail.last_extent = static_cast<std::uint32_t>(in.get_count());
  trail.spilled = in.get_count();
  trail.saved_at = in.get_count();
  trail.saved_size = in.get_count();
  return log;
}

std::uint32_t LogStore::extend(std::uint32_t last, std::string_view bytes) {
  file_.shrink();
  while (!bytes.empty()) {
    if (room_ == 0) {
      open_block_ = file_.allocate();
      room_ = file_.block_size();
      live_.resize(std::max<std::size_t>(live_.size(), open_block_ + 1));
      live_[open_block_] = static_cast<std::uint32_t>(room_);
    }
    const Extent extent{open_block_, static_cast<std::uint32_t>(file_.block_size() - room_),
                        static_cast<std::uint32_t>(std::min(room_, bytes.size())), last};
    file_.write(extent.block, extent.offset, bytes.substr(0, extent.size));
    room_ -= extent.size;
    bytes.remove_prefix(extent.size);
    if (unused_ == none) {
      last = static_cast<std::uint32_t>(extents_.size());
      extents_.push_back(extent);
    } else {
      last = std::exchange(unused_, extents_[unused_].previous);
      extents_[last] = extent;
    }
  }
  return last;
}

void LogStore::read(std::uint32_t last, std::span<char> out) const {
  for (; last != none; last = extents_[last].previous) {
    const Extent& extent = extents_[last];
    file_.read(extent.block, extent.offset, out.last(extent.size).data(), extent.size);
    out = out.first(out.size() - extent.size);
  }
}

void LogStore::release(std::uint32_t last) {
  while (last != none) {
    Extent& extent = extents_[last];
    live_[extent.block] -= extent.size;
    if (live_[extent.block] == 0) file_.release(extent.block);
    last = std::exchange(extent.previous, std::exchange(unused_, last));
  }
}

}  // namespace tidemark::detail
