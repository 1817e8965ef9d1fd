#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tidemark/time.hpp"

namespace tidemark::detail {

inline constexpr std::size_t longest_timestamp = 32;

/// Writes what `append_timestamp` appends. Every pane prints two times, so it remembers the last date, and
/// the digits go straight into place.
class TimestampWriter {
 public:
  /// Writes a time, and returns the end of the text. `out` needs room for `longest_timestamp` bytes.
  char* put(char* out, Timestamp time) {
    if (time < day_start_ || time >= day_end_) [[unlikely]]
      set_day_of(time);
    std::memcpy(out, date_.data(), date_.size());
    out += date_size_;
    const std::uint32_t of_day = low_bits(time) - low_bits(day_start_);
    constexpr std::string_view pattern = "00:00:00.000Z";
    std::memcpy(out, pattern.data(), pattern.size());
    put_pair(out, of_day / 3'600'000);
    put_pair(out + 3, of_day / 60'000 % 60);
    put_pair(out + 6, of_day / 1000 % 60);
    put_pair(out + 9, of_day % 1000 / 10);
    out[11] = static_cast<char>('0' + of_day % 10);
    return out + pattern.size();
  }

 private:
  static constexpr auto digit_pairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    return pairs;
  }();

  static void put_pair(char* out, std::uint32_t number) { std::memcpy(out, digit_pairs[number].data(), 2); }

  /// A day has fewer than 2^32 milliseconds, so these bits of two times give the span between them.
  static std::uint32_t low_bits(Timestamp time) {
    return static_cast<std::uint32_t>(time.time_since_epoch().count());
  }

  void set_day_of(Timestamp time);

  Timestamp day_start_;
  Timestamp day_end_;
  std::array<char, 18> date_{};  ///< The date's text includes the `T`.
  std::size_t date_size_ = 0;
};

}  // namespace tidemark::detail
