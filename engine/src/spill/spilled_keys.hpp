#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spill/hash_index.hpp"
#include "spill/record_log.hpp"
#include "spill/scratch_file.hpp"
#include "spill/wake_queue.hpp"
#include "state/key_record.hpp"
#include "time/wakes.hpp"

namespace tidemark::detail {

/// Keys on disk, each with its record and its first timers. For one thread at a time, and not movable.
///
/// A record that is taken lasts until the next is asked for, so it may be put back. Any key may be put at any
/// time, even between calls of `take_due`. After an `Error` from the disk, it can only be destroyed.
class SpilledKeys {
 public:
  /// It grows to `memory`, and besides takes some sixteen blocks, a few copies of its largest record, and
  /// about a hundredth of its size on disk. More memory makes it quicker, up to about four bytes for each
  /// key.
  SpilledKeys(ScratchSpace space, std::size_t memory);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t disk_size() const { return file_.disk_size(); }

  /// The key must not be here.
  void put(const KeyRecord& record, const Wakes& wakes);

  [[nodiscard]] std::optional<KeyRecord> take(const KeyView& key);

  /// No key has a wake before these, which may be early.
  [[nodiscard]] Wakes first_wakes() const { return {by_event_time_.first(), by_clock_.first()}; }

  /// Any key that has a wake before `now`. Once there is none, `first_wakes` is no earlier than `now`.
  [[nodiscard]] std::optional<KeyRecord> take_due(const Wakes& now);

  /// On each clock, a time before which at most `count` keys wake, and at or before which over a quarter as
  /// many do. Any number may wake at that very time. It is the maximum if no more than `count` have a timer
  /// on it. Cheap on average, if `count` is steady; now and then it takes 16 bytes for each of `count`.
  [[nodiscard]] Wakes crowded_at(std::size_t count) {
    return {by_event_time_.crowded_at(count), by_clock_.crowded_at(count)};
  }

  /// Takes the keys in their order on disk.
  [[nodiscard]] std::optional<KeyRecord> take_any();

 private:
  [[nodiscard]] HashIndex& index_of(std::uint64_t mixed_hash);
  void add(const KeyRecord& record, const Wakes& wakes);
  void remove(RecordLog::Place place, std::string& bytes);
  [[nodiscard]] KeyRecord take_at(RecordLog::Place place);
  void compact(std::size_t work);

  ScratchFile file_;
  RecordLog log_;
  std::vector<HashIndex> indexes_;  ///< Each has a share of the hashes, so that no merge is long.
  WakeQueue by_event_time_;
  WakeQueue by_clock_;
  std::size_t size_ = 0;
  std::string taken_;
  std::string moved_;
};

}  // namespace tidemark::detail
