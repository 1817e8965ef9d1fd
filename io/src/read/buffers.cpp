#include "read/buffers.hpp"

#include <algorithm>
#include <utility>

#include "read/layout.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t most_foreign_spares = 8;

}  // namespace

Buffer BufferPool::take(std::size_t least_capacity) {
  const std::size_t capacity = std::max(least_capacity, usual_capacity);
  const bool pooled = capacity == usual_capacity;
  Bytes bytes = pooled ? take_spare() : nullptr;
  if (!bytes) bytes = Bytes(new char[capacity + record_padding]);

  const auto give_back = [this, pooled, filler = std::this_thread::get_id()](char* released) {
    Bytes owned(released);
    const std::scoped_lock lock(mutex_);
    if (pooled) spare_.push_back({std::move(owned), filler});
  };
  return {std::shared_ptr<char>(bytes.release(), give_back), capacity};
}

BufferPool::Bytes BufferPool::take_spare() {
  const std::scoped_lock lock(mutex_);
  const auto own =
      std::ranges::find(spare_.rbegin(), spare_.rend(), std::this_thread::get_id(), &Spare::filler);
  // A new buffer is cheaper than another core's, for as long as only a few are spare.
  if (own == spare_.rend() && spare_.size() < most_foreign_spares) return nullptr;
  const auto taken = own != spare_.rend() ? std::prev(own.base()) : spare_.begin();
  Bytes bytes = std::move(taken->bytes);
  spare_.erase(taken);
  return bytes;
}

}  // namespace tidemark::io::detail
