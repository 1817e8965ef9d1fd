#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "state/key_record.hpp"

namespace tidemark::detail {

/// What has happened to one key group since the last checkpoint. A key's last record is the one that holds.
struct GroupChanges {
  Encoder records;
  std::uint64_t count = 0;
  std::int64_t keys_gained = 0;
};

/// Knows which of a shard's keys have changed, so that a checkpoint costs only those. It is off at first.
class ChangeLog {
 public:
  void turn_on() { groups_.resize(key_groups); }
  void turn_off() { *this = {}; }
  [[nodiscard]] bool is_on() const { return !groups_.empty(); }

  void note_change(StoredKey& key) {
    key.recent = true;
    if (!key.changed && is_on()) {
      key.changed = true;
      changed_.push_back(&key);
    }
  }

  void note_gone(StoredKey& key) {
    key.changed = false;
    if (std::exchange(key.logged, false) && is_on()) append({key.view(), {}}, -1);
  }

  void add(StoredKey& key, std::string_view body) {
    key.changed = false;
    append({key.view(), body}, std::exchange(key.logged, true) ? 0 : 1);
  }

  /// Each key that has changed, among some that no longer have.
  [[nodiscard]] std::span<StoredKey* const> candidates() const { return changed_; }

  /// The memory that it has taken since `hand_over`.
  [[nodiscard]] std::size_t size() const { return size_ + changed_.size() * sizeof(void*); }

  /// Call it once all changed keys have been added. It touches only the groups that have changes.
  void hand_over(std::span<GroupChanges> to) {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (groups_[group].count > 0) to[group] = std::exchange(groups_[group], {});
    }
    changed_.clear();
    size_ = 0;
  }

 private:
  void append(const KeyRecord& record, int keys_gained) {
    GroupChanges& group = groups_[group_of(record.key.hash)];
    record.write(group.records);
    ++group.count;
    group.keys_gained += keys_gained;
    size_ += record.key.size + record.body.size();
  }

  std::vector<StoredKey*> changed_;
  std::vector<GroupChanges> groups_;
  std::size_t size_ = 0;
};

}  // namespace tidemark::detail
