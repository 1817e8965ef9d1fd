#include "state/change_log.hpp"

#include <limits>

#include "tidemark/detail/assert.hpp"
#include "tidemark/detail/prefetch.hpp"

namespace tidemark::detail {
namespace {

void add_record(std::span<GroupChanges> groups, const KeyRecord& record, int keys_gained) {
  GroupChanges& group = groups[group_of(record.key.hash)];
  record.write(group.records);
  ++group.count;
  group.keys_gained += keys_gained;
  group.has_patches = group.has_patches || record.is_patch;
}

}  // namespace

void ChangeLog::turn_on(SaveKey save_key) {
  save_key_ = std::move(save_key);
  period_ = 1;
  groups_.resize(key_groups);
}

void ChangeLog::turn_off() {
  copy(std::numeric_limits<std::size_t>::max());
  for (StoredKey* key : changed_) key->changed = 0;
  *this = {};
}

void ChangeLog::note_first_change(StoredKey& key) {
  if (is_owed(key)) copy_key(key);
  key.changed = period_;
  changed_.push_back(&key);
}

void ChangeLog::note_gone(StoredKey& key, const KeyView& view) {
  TIDEMARK_ASSERT(!is_owed(key));
  key.changed = 0;
  if (key.logged && period_ != 0) append({view, {}}, -1);
  key.logged = false;
}

void ChangeLog::note_evicted(StoredKey& key) {
  if (is_owed(key)) copy_key(key);
  if (period_ != 0 && key.changed == period_) append(record_of(key), key.logged ? 0 : 1);
  key.changed = 0;
  key.logged = false;
}

void ChangeLog::begin_copying(std::span<GroupChanges> groups, std::atomic<std::size_t>& copying) {
  TIDEMARK_ASSERT(copying_ == nullptr && period_ != 0);
  // Other shards fill other groups at the same time.
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (groups_[group].count > 0) groups[group] = std::exchange(groups_[group], {});
  }
  owed_.swap(changed_);
  owed_to_ = groups;
  copying_ = &copying;
  ++copying;
  period_ = period_ == 1 ? 2 : 1;
  size_ = 0;
}

void ChangeLog::copy(std::size_t most) {
  constexpr std::size_t distance = 8;
  if (copying_ == nullptr) return;
  for (; most > 0 && !owed_.empty(); --most, owed_.pop_back()) {
    if (owed_.size() > distance) prefetch_line(owed_[owed_.size() - 1 - distance]);
    if (is_owed(*owed_.back())) copy_key(*owed_.back());
  }
  if (owed_.empty()) --*std::exchange(copying_, nullptr);
}

KeyRecord ChangeLog::record_of(StoredKey& key) {
  save_key_(key, body_.begin());
  const auto [bytes, is_patch] = body_.finish();
  return {key.view(), bytes, is_patch};
}

void ChangeLog::copy_key(StoredKey& key) {
  add_record(owed_to_, record_of(key), key.logged ? 0 : 1);
  key.logged = true;
  key.changed = 0;
}

void ChangeLog::append(const KeyRecord& record, int keys_gained) {
  add_record(groups_, record, keys_gained);
  size_ += record.key.size + record.body.size();
}

}  // namespace tidemark::detail
