#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/serialization.hpp"
#include "keys/key_hash.hpp"
#include "tidemark/bytes.hpp"
#include "tidemark/error.hpp"

// A packet is two addresses, then elements, and then where its sender stands. Each element is a byte of
// flags, those of its times that differ from the last one's, and its value. Packets are never stored.

namespace tidemark::detail {

/// Bytes that pass through a runner's hands end with a checksum, so that no step is given what none wrote.
inline void append_checksum(Encoder& out) { out.put_unsigned(XXH3_64bits(out.bytes().data(), out.size())); }

/// Returns the bytes without their checksum. If the checksum is wrong, throws `Error` with `complaint`.
[[nodiscard]] inline std::string_view verify_checksum(std::string_view stored, const char* complaint) {
  if (stored.size() < sizeof(std::uint64_t)) throw Error(complaint);
  const std::string_view bytes = stored.substr(0, stored.size() - sizeof(std::uint64_t));
  if (Decoder{stored.substr(bytes.size())}.get_unsigned() != XXH3_64bits(bytes.data(), bytes.size()))
    throw Error(complaint);
  return bytes;
}

/// One copy of one fragment.
struct CopyAddress {
  std::size_t fragment = 0;
  std::size_t copy = 0;

  friend bool operator==(const CopyAddress&, const CopyAddress&) = default;
};

/// Where time stands for a sender.
struct SenderTimes {
  Timestamp watermark = min_time;
  Timestamp clock = min_time;

  friend bool operator==(const SenderTimes&, const SenderTimes&) = default;
};

/// Only an active sender holds the watermark.
enum class Activity : std::uint8_t { active, idle, ended };

enum PacketFlag : std::uint8_t {
  joins_bundle = 1,       ///< The element joins the bundle of the element before it.
  stands_for_record = 2,  ///< The element's fate is that of a record, which the receiver is to count.
  moves_watermark = 4,
  moves_clock = 8,
  has_stamp = 16,  ///< Without this flag the element has only a time.
  ends_packet = 32,
};

class PacketWriter {
 public:
  PacketWriter(CopyAddress from, CopyAddress to) : from_(from), to_(to) { begin(); }

  /// Adds an element, whose value the caller must then write to the result.
  Encoder& add(unsigned flags, const Stamp& stamp, const SenderTimes& times) {
    const bool is_plain = stamp == Stamp{.time = stamp.time};
    put_times(is_plain ? flags : flags | has_stamp, times);
    is_plain ? put_change(time_, stamp.time) : put_stamp(stamp, out_);
    has_elements_ = true;
    return out_;
  }

  [[nodiscard]] bool has_elements() const { return has_elements_; }

  /// Shows `send` the whole packet, and begins the next.
  template <class Send>
  void finish(const SenderTimes& times, Activity activity, const Send& send) {
    put_times(ends_packet, times);
    out_.put_byte(static_cast<std::uint8_t>(activity));
    append_checksum(out_);
    send(out_.bytes());
    begin();
  }

 private:
  void begin() {
    out_.clear();
    for (const std::size_t part : {from_.fragment, from_.copy, to_.fragment, to_.copy}) out_.put_count(part);
    times_ = {};
    time_ = {};
    has_elements_ = false;
  }

  void put_times(unsigned flags, const SenderTimes& times) {
    if (times.watermark != times_.watermark) flags |= moves_watermark;
    if (times.clock != times_.clock) flags |= moves_clock;
    out_.put_byte(static_cast<std::uint8_t>(flags));
    if ((flags & moves_watermark) != 0) put_change(times_.watermark, times.watermark);
    if ((flags & moves_clock) != 0) put_change(times_.clock, times.clock);
  }

  void put_change(Timestamp& last, Timestamp next) {
    put_zigzag((next - last).count(), out_);
    last = next;
  }

  CopyAddress from_;
  CopyAddress to_;
  Encoder out_;
  SenderTimes times_;
  Timestamp time_;
  bool has_elements_ = false;
};

class PacketReader {
 public:
  explicit PacketReader(std::string_view packet)
      : in_(verify_checksum(packet, "a packet between two steps is damaged")),
        from_{in_.get_count(), in_.get_count()},
        to_{in_.get_count(), in_.get_count()} {}

  [[nodiscard]] CopyAddress from() const { return from_; }
  [[nodiscard]] CopyAddress to() const { return to_; }

  /// Moves to the next element, if there is one. Either way `times` then has the sender's.
  bool next() {
    flags_ = in_.get_byte();
    if (has(moves_watermark)) times_.watermark += Duration{get_zigzag(in_)};
    if (has(moves_clock)) times_.clock += Duration{get_zigzag(in_)};
    return !has(ends_packet);
  }

  [[nodiscard]] bool has(PacketFlag flag) const { return (flags_ & flag) != 0; }
  [[nodiscard]] const SenderTimes& times() const { return times_; }

  /// Fills in a default stamp. The caller must then read the element's value from the result.
  Decoder& read(Stamp& stamp) {
    if (has(has_stamp)) {
      stamp = get_stamp(in_);
    } else {
      stamp.time = time_ += Duration{get_zigzag(in_)};
    }
    return in_;
  }

  /// Reads the sender's activity, which comes after the last element.
  [[nodiscard]] Activity read_activity() { return static_cast<Activity>(in_.get_byte()); }

 private:
  Decoder in_;
  CopyAddress from_;
  CopyAddress to_;
  unsigned flags_ = 0;
  SenderTimes times_;
  Timestamp time_;
};

}  // namespace tidemark::detail
