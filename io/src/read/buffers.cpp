#include "read/buffers.hpp"

#include <algorithm>
#include <utility>

#include "read/layout.hpp"

namespace tidemark::io::detail {

Buffer BufferPool::take(std::size_t least_capacity) {
  const std::size_t capacity = std::max(least_capacity, usual_capacity);
  const bool pooled = capacity == usual_capacity;
  Bytes bytes;
  if (const std::scoped_lock lock(mutex_); pooled && !spare_.empty()) {
    bytes = std::move(spare_.back());
    spare_.pop_back();
  }
  if (!bytes) bytes = Bytes(new char[capacity + record_padding]);

  const auto give_back = [this, pooled](char* released) {
    Bytes owned(released);
    const std::scoped_lock lock(mutex_);
    if (pooled) spare_.push_back(std::move(owned));
  };
  return {std::shared_ptr<char>(bytes.release(), give_back), capacity};
}

}  // namespace tidemark::io::detail
