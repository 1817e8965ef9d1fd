#pragma once

#include <boost/describe/class.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "tidemark/detail/entries.hpp"

namespace tidemark::detail {

/// A record whose time is no further than this ahead of those before it is never suspected of a wrong clock.
inline constexpr Duration least_leap = std::chrono::minutes{1};

/// How one kind of time has moved in a split, leaving out the strays. It is part of the stored formats.
struct ClockTrack {
  /// A split forgets its leaps after this many records without one.
  static constexpr std::uint64_t leap_memory = 32;

  Timestamp highest = min_time;
  std::uint64_t records = 0;
  Duration longest_leap{};
  std::uint64_t last_leap_at = 0;  ///< The number of the record that made the last leap.
  Duration lead{};                 ///< How far `highest` was ahead of the system's clock when it was read.

  /// The longest of the split's recent leaps, which tells sparse data from dense.
  [[nodiscard]] Duration stride() const {
    return records - last_leap_at <= leap_memory ? longest_leap : Duration{};
  }

  void add(Timestamp time) {
    if (time - highest > least_leap && records > 0) [[unlikely]] {
      longest_leap = std::max(stride(), time - highest);
      last_leap_at = records;
    }
    highest = std::max(highest, time);
    ++records;
  }
};
BOOST_DESCRIBE_STRUCT(ClockTrack, (), (highest, records, longest_leap, last_leap_at, lead))

/// All that the search for strays keeps of a split's past.
struct ClockHistory {
  ClockTrack event;  ///< The track of event times, each taken as no later than its arrival.
  ClockTrack arrival;
  std::uint64_t strays_in_a_row = 0;

  void add(const Entry& entry) {
    if (!entry.is_record()) return;
    if (entry.stray) [[unlikely]] {
      ++strays_in_a_row;
      return;
    }
    strays_in_a_row = 0;
    event.add(std::min(entry.time, entry.arrival));
    if (entry.arrival != max_time) arrival.add(entry.arrival);
  }
};
BOOST_DESCRIBE_STRUCT(ClockHistory, (), (event, arrival, strays_in_a_row))

}  // namespace tidemark::detail
