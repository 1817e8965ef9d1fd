#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tidemark/time.hpp"

namespace tidemark::detail {

/// A timer cannot be cancelled. Its owner tells a stale one by its time or its `epoch`, and ignores it.
struct Timer {
  Timestamp time;
  void* owner = nullptr;
  std::uint32_t epoch = 0;
  const void* key = nullptr;  ///< Only to be prefetched with its owner.
};

/// Timers for a time that never falls, in constant time each: a radix heap in base 64. A timer is filed by
/// the highest digit in which it differs from a recent time, and moves to finer buckets as it draws near.
class TimerWheel {
 public:
  void file(const Timer& timer) {
    earliest_ = std::min(earliest_, timer.time);
    ++size_;
    place(timer);
  }

  /// Drops stale timers if the wheel has doubled since that was last done, so in constant time a timer.
  void sweep_if_crowded(bool (*is_stale)(const Timer&)) {
    if (size_ >= crowded_at_) sweep(is_stale);
  }

  /// No timer is earlier than this.
  [[nodiscard]] Timestamp earliest() const { return earliest_; }

  /// Appends all timers before `now` to `due`, in no particular order.
  void take_due(Timestamp now, std::vector<Timer>& due);

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr std::size_t digits = 1U << digit_bits;
  static constexpr std::size_t levels = 11;
  static constexpr std::size_t least_crowd = 1024;

  struct Level {
    std::uint64_t occupied = 0;
    std::array<std::vector<Timer>, digits> buckets;
  };

  static std::uint64_t ordinal(Timestamp time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count()) ^ (1ULL << 63U);
  }

  void place(const Timer& timer) {
    // A timer in the past joins the very first bucket.
    const std::uint64_t time = std::max(ordinal(timer.time), base_);
    const auto level = static_cast<unsigned>(std::bit_width((time ^ base_) | 1U) - 1) / digit_bits;
    const std::uint64_t digit = (time >> (level * digit_bits)) % digits;
    levels_[level].occupied |= 1ULL << digit;
    levels_[level].buckets[digit].push_back(timer);
  }

  void sweep(bool (*is_stale)(const Timer&));

  std::size_t size_ = 0;
  std::size_t crowded_at_ = least_crowd;
  std::uint64_t base_ = 0;
  Timestamp earliest_ = Timestamp::max();
  std::array<Level, levels> levels_;
  std::vector<Timer> moving_;
};

}  // namespace tidemark::detail
