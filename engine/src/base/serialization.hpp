#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"
#include "tidemark/error.hpp"

// The stored forms that many parts of the engine share: whole values, times, windows and stamps.

namespace tidemark::detail {

template <class T>
[[nodiscard]] std::string to_bytes(const T& value) {
  Encoder out;
  encode(value, out);
  return std::string{out.bytes()};
}

template <class T>
[[nodiscard]] T from_bytes(std::string_view bytes) {
  Decoder in{bytes};
  return decode<T>(in);
}

/// A window may reach past either end of time, but never so far that a sum could overflow.
inline constexpr Duration furthest_stored = 8 * max_duration;

[[noreturn]] inline void throw_out_of_time() { throw Error("a stored time is out of range"); }

[[nodiscard]] constexpr bool is_storable(Timestamp time) {
  return time >= Timestamp{-furthest_stored} && time <= Timestamp{furthest_stored};
}

inline Timestamp get_time(Decoder& in) {
  const auto time = decode<Timestamp>(in);
  if (!is_storable(time)) throw_out_of_time();
  return time;
}

inline void put_window(const Window& window, Encoder& out) {
  encode(window.start, out);
  out.put_count(static_cast<std::uint64_t>((window.end - window.start).count()));
}

inline Window get_window(Decoder& in) {
  const Timestamp start = get_time(in);
  const std::uint64_t length = in.get_count();
  if (std::cmp_greater(length, furthest_stored.count())) throw_out_of_time();
  return {start, start + Duration{static_cast<std::int64_t>(length)}};
}

inline void put_stamp(const Stamp& stamp, Encoder& out) {
  const Pane& pane = stamp.pane;
  put_window(stamp.window, out);
  encode(stamp.time, out);
  out.put_count(pane.index);
  out.put_count(pane.non_speculative_index + 1);
  out.put_byte(static_cast<std::uint8_t>(static_cast<unsigned>(pane.timing) | (pane.first ? 4U : 0U) |
                                         (pane.last ? 8U : 0U) | (stamp.retraction ? 16U : 0U)));
}

inline Stamp get_stamp(Decoder& in) {
  Stamp stamp;
  stamp.window = get_window(in);
  stamp.time = get_time(in);
  stamp.pane.index = static_cast<std::int64_t>(in.get_count());
  stamp.pane.non_speculative_index = static_cast<std::int64_t>(in.get_count()) - 1;
  const unsigned flags = in.get_byte();
  stamp.pane.timing = static_cast<Timing>(flags & 3U);
  stamp.pane.first = (flags & 4U) != 0;
  stamp.pane.last = (flags & 8U) != 0;
  stamp.retraction = (flags & 16U) != 0;
  return stamp;
}

}  // namespace tidemark::detail
