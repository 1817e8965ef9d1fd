#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "keys/key_record.hpp"
#include "keys/stored_key.hpp"
#include "state/patch.hpp"

namespace tidemark::detail {

/// What has happened to one key group since the last checkpoint. A key's last record is the one that holds.
struct GroupChanges {
  Encoder records;
  std::uint64_t count = 0;
  std::int64_t keys_gained = 0;
  bool has_patches = false;
};

/// Knows which of a shard's keys have changed, so that a checkpoint costs only those. It is off at first.
///
/// A checkpoint does not stop the shard to copy the changed keys. They are *owed* to it, and are copied a few
/// at a time, or just before they would change again: copy-on-write. A key's `changed` is zero, or says in
/// which of two periods it changed: the present one, or the one that the checkpoint ended.
class ChangeLog {
 public:
  using SaveKey = std::function<void(StoredKey&, Encoder& body)>;

  void turn_on(SaveKey save_key);
  void turn_off();

  /// Notes that a key is about to change. It must be called before the change.
  void note_change(StoredKey& key) {
    if (!key.recent) key.recent = true;
    if (key.changed != period_) [[unlikely]]
      note_first_change(key);
  }

  /// Notes that a key, whose change has been noted, is about to be erased.
  void note_gone(StoredKey& key, const KeyView& view);

  /// Notes that a key is about to leave memory for the disk, where it still counts as present.
  void note_evicted(StoredKey& key);

  /// Ends the period. `copying` counts this log until it has given `groups` all the keys that it owes them.
  void begin_copying(std::span<GroupChanges> groups, std::atomic<std::size_t>& copying);

  /// Copies up to this many of the keys that are owed.
  void copy(std::size_t most);

  /// The memory that the present period has taken.
  [[nodiscard]] std::size_t size() const { return size_ + changed_.size() * sizeof(void*); }

 private:
  [[nodiscard]] bool is_owed(const StoredKey& key) const {
    return key.changed != 0 && key.changed != period_;
  }
  void note_first_change(StoredKey& key);
  [[nodiscard]] KeyRecord record_of(StoredKey& key);
  void copy_key(StoredKey& key);
  void append(const KeyRecord& record, int keys_gained);

  SaveKey save_key_;
  std::uint8_t period_ = 0;  ///< The period is one or two, or zero while the log is off.
  /// The keys that changed in this period. Some may since have been erased or evicted.
  std::vector<StoredKey*> changed_;
  std::vector<GroupChanges> groups_;
  std::size_t size_ = 0;

  std::vector<StoredKey*> owed_;
  std::span<GroupChanges> owed_to_;
  std::atomic<std::size_t>* copying_ = nullptr;
  PatchWriter body_;
};

}  // namespace tidemark::detail
