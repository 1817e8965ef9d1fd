#pragma once

#include "tidemark/codec.hpp"
#include "tidemark/element.hpp"

// How windows and stamps are stored.

namespace tidemark::detail {

inline void put_window(const Window& window, Encoder& out) {
  encode(window.start, out);
  out.put_count(static_cast<std::uint64_t>((window.end - window.start).count()));
}

inline Window get_window(Decoder& in) {
  const auto start = decode<Timestamp>(in);
  return {start, start + Duration{static_cast<std::int64_t>(in.get_count())}};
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
  stamp.time = decode<Timestamp>(in);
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
