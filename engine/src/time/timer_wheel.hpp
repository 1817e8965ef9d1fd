#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tidemark/detail/prefetch.hpp"
#include "tidemark/time.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

/// A timer cannot be cancelled. Its owner knows whether anything is still due.
struct Timer {
  Timestamp time;
  void* owner = nullptr;
};

/// Timers for a time that never falls, in constant time each: a radix heap in base 64. A timer is filed by
/// the highest digit in which it differs from a recent time. Its bucket is never sorted, and is divided among
/// finer ones only when the time has come into it.
class TimerWheel {
 public:
  void file(Timestamp time, void* owner) {
    earliest_ = earlier(earliest_, time);
    ++size_;
    place(time, owner);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// No timer is earlier than this.
  [[nodiscard]] Timestamp earliest() const { return earliest_; }

  /// A time before which at most `count` timers are set. It is the maximum if the wheel has no more than
  /// that.
  [[nodiscard]] Timestamp storm_at(std::size_t count) const;

  /// Appends all timers before `now` to `due`, in no particular order.
  void take_due(Timestamp now, std::vector<Timer>& due);

  void clear();

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr std::size_t digits = 1U << digit_bits;
  static constexpr std::size_t levels = 11;
  static constexpr std::size_t block_size = 63;  ///< With this size a block fits in 1 KiB.

  /// Buckets are large at different times, so they are chains of blocks that they pass on to each other.
  struct Block {
    std::array<Timer, block_size> timers;
    Block* previous = nullptr;
  };

  struct Bucket {
    Block* last = nullptr;  ///< All blocks before the last are full.
    std::size_t size = 0;
    Timestamp earliest = Timestamp::max();
    Timestamp latest = Timestamp::min();
  };

  struct Level {
    std::uint64_t occupied = 0;
    std::array<Bucket, digits> buckets;
  };

  void place(Timestamp time, void* owner) {
    // A timer in the past joins the very first bucket.
    const std::uint64_t number = std::max(ordinal(time), base_);
    const auto level = static_cast<unsigned>(std::bit_width((number ^ base_) | 1U) - 1) / digit_bits;
    const std::uint64_t digit = (number >> (level * digit_bits)) % digits;
    levels_[level].occupied |= 1ULL << digit;
    Bucket& bucket = levels_[level].buckets[digit];
    const std::size_t at = bucket.size++ % block_size;
    if (at == 0) add_block(bucket);
    bucket.last->timers[at] = {time, owner};
    prefetch_line(&bucket.last->timers[std::min(at + 4, block_size - 1)]);
    bucket.earliest = earlier(bucket.earliest, time);
    bucket.latest = later(bucket.latest, time);
  }

  void add_block(Bucket& bucket);
  void open(Level& level, Timestamp now, std::vector<Timer>& due);

  std::size_t size_ = 0;
  std::uint64_t base_ = 0;
  Timestamp earliest_ = Timestamp::max();
  std::array<Level, levels> levels_;
  std::vector<std::unique_ptr<Block>> blocks_;
  Block* spare_ = nullptr;  ///< The unused blocks form a chain.
};

}  // namespace tidemark::detail
