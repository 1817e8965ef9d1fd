#include "time/timer_wheel.hpp"

#include <span>
#include <utility>

#include "tidemark/detail/assert.hpp"

namespace tidemark::detail {

void TimerWheel::take_due(Timestamp now, std::vector<Timer>& due) {
  const std::size_t due_before = due.size();
  while (earliest_ < now) {
    auto* const first = std::ranges::find_if(levels_, [](const Level& level) { return level.occupied != 0; });
    earliest_ = first == levels_.end() ? Timestamp::max()
                                       : first->buckets[std::countr_zero(first->occupied)].earliest;
    if (earliest_ < now) open(*first, now, due);
  }
  TIDEMARK_ASSERT(due.size() - due_before <= size_);
  size_ -= due.size() - due_before;
}

/// Empties the wheel's first bucket, which is in this level.
void TimerWheel::open(Level& level, Timestamp now, std::vector<Timer>& due) {
  const auto shift = static_cast<unsigned>(&level - levels_.data()) * digit_bits;
  const auto digit = static_cast<std::uint64_t>(std::countr_zero(level.occupied));
  const std::uint64_t start = ((base_ >> shift) / digits * digits + digit) << shift;
  TIDEMARK_ASSERT(start >= base_);
  base_ = start;
  level.occupied &= level.occupied - 1;

  const Bucket bucket = std::exchange(level.buckets[digit], {});
  std::size_t count = (bucket.size - 1) % block_size + 1;
  for (Block* block = bucket.last; block != nullptr; count = block_size) {
    prefetch_object(block->previous, sizeof(Block));
    const std::span<const Timer> timers = std::span{block->timers}.first(count);
    if (bucket.latest < now) {
      due.insert(due.end(), timers.begin(), timers.end());
    } else {
      for (const Timer& timer : timers)
        timer.time < now ? due.push_back(timer) : place(timer.time, timer.owner);
    }
    Block* const previous = std::exchange(block->previous, spare_);
    spare_ = std::exchange(block, previous);
  }
}

void TimerWheel::add_block(Bucket& bucket) {
  if (spare_ == nullptr) spare_ = blocks_.emplace_back(std::make_unique<Block>()).get();
  Block* const block = std::exchange(spare_, spare_->previous);
  block->previous = std::exchange(bucket.last, block);
}

Timestamp TimerWheel::storm_at(std::size_t count) const {
  if (size_ <= count) return Timestamp::max();
  std::size_t so_far = 0;
  for (const Level& level : levels_) {
    for (std::uint64_t left = level.occupied; left != 0; left &= left - 1) {
      const Bucket& bucket = level.buckets[std::countr_zero(left)];
      so_far += bucket.size;
      if (so_far > count) return bucket.earliest;
    }
  }
  return Timestamp::max();
}

void TimerWheel::clear() {
  levels_ = {};
  blocks_.clear();
  spare_ = nullptr;
  size_ = 0;
  earliest_ = Timestamp::max();
}

}  // namespace tidemark::detail
