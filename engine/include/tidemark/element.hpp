#pragma once

#include <boost/describe/class.hpp>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "tidemark/time.hpp"

namespace tidemark {

/// The event times from `start` up to, but not including, `end`. By default, the global window.
struct Window {
  Timestamp start = min_time;
  Timestamp end = end_of_global_window + tick;

  [[nodiscard]] constexpr Timestamp last() const { return end - tick; }
  [[nodiscard]] constexpr bool is_global() const { return *this == Window{}; }

  friend constexpr bool operator==(const Window&, const Window&) = default;

  /// Windows sort by end and then by start, which is the order in which they close.
  friend constexpr std::strong_ordering operator<=>(const Window& a, const Window& b) {
    return a.end != b.end ? a.end <=> b.end : a.start <=> b.start;
  }
};

/// When a pane fired, against the watermark's passing the end of its window. An element that is not a pane
/// has `unknown`.
enum class Timing : std::uint8_t { early, on_time, late, unknown };

/// Which of its window's firings an element came from: Beam's `PaneInfo`.
struct Pane {
  std::int64_t index = 0;
  /// This counts on-time and late panes, and is -1 in an early one.
  std::int64_t non_speculative_index = 0;
  Timing timing = Timing::unknown;
  bool first = true;
  bool last = true;

  friend constexpr bool operator==(const Pane&, const Pane&) = default;
};

/// What every element carries beside its value.
struct Stamp {
  Timestamp time = min_time;
  Window window;
  Pane pane;
  bool retraction = false;  ///< The element withdraws an earlier one with the same value and stamp.

  friend constexpr bool operator==(const Stamp&, const Stamp&) = default;
};

/// A result for one key.
template <class Key, class Value>
struct Keyed {
  Key key;
  Value value;

  friend bool operator==(const Keyed&, const Keyed&) = default;
  BOOST_DESCRIBE_CLASS(Keyed, (), (key, value), (), ())
};

/// Returns `global`, or `[START, END)` in ISO 8601.
[[nodiscard]] std::string to_string(const Window& window);

/// Returns `early`, `on_time`, `late` or `unknown`.
[[nodiscard]] std::string_view to_string(Timing timing);

}  // namespace tidemark
