#include "read/buffers.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "read/layout.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::size_t short_read = std::size_t{256} << 10U;
constexpr std::size_t long_read = std::size_t{1} << 20U;
constexpr std::size_t most_lent_for_long_reads = 32;

/// Room for the end of the read before, which the last whole record left over.
constexpr std::size_t carry_over = std::size_t{32} << 10U;

constexpr std::size_t most_foreign_spares = 8;

}  // namespace

std::size_t BufferPool::most_read() const {
  return lent_.load(std::memory_order_relaxed) < most_lent_for_long_reads ? long_read : short_read;
}

Buffer BufferPool::take(std::size_t least_capacity) {
  const bool pooled = least_capacity <= long_read + carry_over;
  const std::size_t capacity =
      pooled ? std::bit_ceil(std::max(least_capacity, short_read + carry_over) - carry_over) + carry_over
             : least_capacity;
  Bytes bytes = pooled ? take_spare(capacity) : nullptr;
  if (!bytes) bytes = Bytes(new char[capacity + record_padding]);

  lent_.fetch_add(1, std::memory_order_relaxed);
  const auto give_back = [this, pooled, capacity, filler = std::this_thread::get_id()](char* released) {
    Bytes owned(released);
    lent_.fetch_sub(1, std::memory_order_relaxed);
    const std::scoped_lock lock(mutex_);
    if (pooled) spare_.push_back({std::move(owned), capacity, filler});
  };
  return {std::shared_ptr<char>(bytes.release(), give_back), capacity};
}

BufferPool::Bytes BufferPool::take_spare(std::size_t capacity) {
  const std::scoped_lock lock(mutex_);
  const auto own = std::ranges::find_if(spare_.rbegin(), spare_.rend(), [capacity](const Spare& spare) {
    return spare.capacity == capacity && spare.filler == std::this_thread::get_id();
  });
  // A new buffer is cheaper than another core's, for as long as only a few are spare.
  if (own == spare_.rend() && spare_.size() < most_foreign_spares) return nullptr;
  const auto taken = own != spare_.rend() ? std::prev(own.base()) : spare_.begin();
  // The oldest spare goes even if it has another size, so that a size which is out of use does not linger.
  Bytes bytes = taken->capacity == capacity ? std::move(taken->bytes) : nullptr;
  spare_.erase(taken);
  return bytes;
}

}  // namespace tidemark::io::detail
