#include "time/timer_wheel.hpp"

#include "time/prefetch.hpp"

namespace tidemark::detail {

void TimerWheel::take_due(Timestamp now, std::vector<Timer>& due) {
  // Buckets take turns to be large, and would in time all keep the largest size.
  constexpr std::size_t most_kept_capacity = 4096;
  constexpr std::size_t usual_owner_size = 128;

  while (earliest_ < now) {
    auto* const level = std::ranges::find_if(levels_, [](const Level& each) { return each.occupied != 0; });
    if (level == levels_.end()) {
      earliest_ = Timestamp::max();
      return;
    }
    const auto shift = static_cast<unsigned>(level - levels_.begin()) * digit_bits;
    const auto digit = static_cast<std::uint64_t>(std::countr_zero(level->occupied));
    const std::uint64_t start = ((base_ >> shift) / digits * digits + digit) << shift;
    if (start >= ordinal(now)) {
      earliest_ = Timestamp{Duration{static_cast<std::int64_t>(start ^ (1ULL << 63U))}};
      return;
    }

    base_ = start;
    level->occupied &= level->occupied - 1;
    moving_.swap(level->buckets[digit]);
    for (const Timer& timer : moving_) {
      // A timer that moves to the finest levels is about to be due.
      if (shift == 2 * digit_bits || shift == digit_bits) {
        prefetch_object(timer.owner, usual_owner_size);
        prefetch_line(timer.key);
      }
      size_ -= timer.time < now ? 1 : 0;
      timer.time < now ? due.push_back(timer) : place(timer);
    }
    moving_.clear();
    if (moving_.capacity() > most_kept_capacity) moving_.shrink_to_fit();
  }
}

void TimerWheel::sweep(bool (*is_stale)(const Timer&)) {
  for (Level& level : levels_) {
    for (std::vector<Timer>& bucket : level.buckets) {
      size_ -= std::erase_if(bucket, is_stale);
      if (bucket.size() < bucket.capacity() / 4) bucket.shrink_to_fit();
    }
  }
  crowded_at_ = std::max(2 * size_, least_crowd);
}

}  // namespace tidemark::detail
