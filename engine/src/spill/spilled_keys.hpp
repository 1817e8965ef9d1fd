#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keys/key_record.hpp"
#include "spill/hash_index.hpp"
#include "spill/record_log.hpp"
#include "spill/scratch_file.hpp"
#include "spill/spilled_timers.hpp"
#include "time/timeline.hpp"

namespace tidemark::detail {

/// Keys on disk, each with its record and its first timers. It is for one thread at a time, and cannot be
/// moved.
///
/// A record that is taken lasts until the next is asked for, so it may be put back. Any key may be put at any
/// time, even between calls of `take_due`. After an `Error` from the disk, the store can only be destroyed.
class SpilledKeys {
 public:
  /// The store grows to `memory`, and besides takes some sixteen blocks, a few copies of its largest record,
  /// and about a hundredth of its size on disk. More memory makes it quicker, up to about four bytes for each
  /// key.
  SpilledKeys(ScratchSpace space, std::size_t memory);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t disk_size() const { return file_.disk_size(); }

  /// Adds a key, which must not be here already.
  void put(const KeyRecord& record, const DueTimes& times);

  [[nodiscard]] std::optional<KeyRecord> take(const KeyView& key);

  /// No key has a timer before these times, which may be earlier than the first real one.
  [[nodiscard]] DueTimes earliest_due() const { return {by_event_time_.first(), by_clock_.first()}; }

  /// Takes any key that has a timer before `now`. Once there is none, `earliest_due` is no earlier than
  /// `now`.
  [[nodiscard]] std::optional<KeyRecord> take_due(const DueTimes& now);

  /// Gives for each clock a time before which at most `count` keys come due, and at or before which over a
  /// quarter as many do. Any number may come due at that very time. It is the maximum if no more than `count`
  /// keys have a timer on that clock. The call is cheap on average if `count` is steady, but now and then it
  /// takes 16 bytes for each of `count`.
  [[nodiscard]] DueTimes storm_at(std::size_t count) {
    return {by_event_time_.storm_at(count), by_clock_.storm_at(count)};
  }

  /// Takes the keys in their order on disk.
  [[nodiscard]] std::optional<KeyRecord> take_any();

 private:
  [[nodiscard]] HashIndex& index_of(std::uint64_t mixed_hash);
  void add(const KeyRecord& record, const DueTimes& times);
  void remove(RecordLog::Place place, std::string& bytes);
  [[nodiscard]] KeyRecord take_at(RecordLog::Place place);
  void compact(std::size_t work);

  ScratchFile file_;
  RecordLog log_;
  std::vector<HashIndex> indexes_;  ///< Each index has a share of the hashes, so that no merge is long.
  SpilledTimers by_event_time_;
  SpilledTimers by_clock_;
  std::size_t size_ = 0;
  std::string taken_;
  std::string moved_;
};

}  // namespace tidemark::detail
