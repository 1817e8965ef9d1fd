#include "state/change_log.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "keys/key_hash.hpp"
#include "keys/key_table.hpp"

namespace tidemark::engine_test {
namespace {

using detail::GroupChanges;
using detail::KeyRecord;
using detail::StoredKey;

using Contents = std::map<std::string, std::string, std::less<>>;

/// A shard with a text for each key, and the store that its checkpoints go to.
struct LoggedShard {
  LoggedShard() {
    log.turn_on([this](StoredKey& key, Encoder& body) {
      ++copies;
      body.put_bytes(contents.find(key.bytes())->second);
    });
  }

  static detail::KeyView view_of(const std::string& name) { return detail::hashed_key(name, name.size()); }

  StoredKey& bring_in(const std::string& name) {
    if (StoredKey* key = table.find(view_of(name))) return *key;
    StoredKey& key = table.add(view_of(name));
    key.logged = contents.contains(name);
    return key;
  }

  void set(const std::string& name, const std::string& value) {
    log.note_change(bring_in(name));
    contents[name] = value;
  }

  void erase(const std::string& name) {
    StoredKey& key = bring_in(name);
    log.note_change(key);
    log.note_gone(key, view_of(name));
    table.erase(key, view_of(name).hash);
    contents.erase(name);
  }

  void evict(const std::string& name) {
    StoredKey* key = table.find(view_of(name));
    if (key == nullptr) return;
    log.note_evicted(*key);
    table.erase(*key, view_of(name).hash);
  }

  void begin_checkpoint() {
    groups.assign(detail::key_groups, {});
    log.begin_copying(groups, copying);
  }

  void store_checkpoint() {
    for (const GroupChanges& group : groups) {
      stored_keys += group.keys_gained;
      Decoder in{group.records.bytes()};
      for (std::uint64_t i = 0; i < group.count; ++i) {
        const KeyRecord record = KeyRecord::read(in);
        const std::string name{record.key.bytes()};
        record.body.empty() ? void(stored.erase(name)) : void(stored[name] = record.body);
      }
    }
  }

  detail::KeyTable table;
  detail::ChangeLog log;
  Contents contents;
  std::size_t copies = 0;
  std::vector<GroupChanges> groups;
  std::atomic<std::size_t> copying = 0;
  Contents stored;
  std::int64_t stored_keys = 0;
};

TEST(ChangeLog, CopiesNoMoreThanItIsAskedTo) {
  LoggedShard shard;
  for (int i = 0; i < 100; ++i) shard.set(std::to_string(i), "old");
  shard.begin_checkpoint();
  EXPECT_EQ(shard.copies, 0U);
  shard.log.copy(30);
  EXPECT_EQ(shard.copies, 30U);
  EXPECT_EQ(shard.copying, 1U);
  shard.log.copy(70);
  EXPECT_EQ(shard.copies, 100U);
  EXPECT_EQ(shard.copying, 0U);
}

TEST(ChangeLog, StoresTheStateAtTheBarrierWhateverHappensWhileItCopies) {
  std::mt19937_64 random{17};
  LoggedShard shard;
  const auto disturb = [&] {
    const std::string name = std::to_string(random() % 300);
    switch (random() % 4) {
      case 0: return shard.erase(name);
      case 1: return shard.evict(name);
      default: return shard.set(name, std::to_string(random()));
    }
  };
  for (int checkpoint = 0; checkpoint < 200; ++checkpoint) {
    for (std::uint64_t left = random() % 200; left > 0; --left) disturb();
    const Contents at_the_barrier = shard.contents;
    for (shard.begin_checkpoint(); shard.copying > 0; shard.log.copy(random() % 3)) disturb();
    shard.store_checkpoint();
    ASSERT_EQ(shard.stored, at_the_barrier) << "checkpoint " << checkpoint;
    ASSERT_EQ(shard.stored_keys, std::ssize(at_the_barrier)) << "checkpoint " << checkpoint;
  }
}

}  // namespace
}  // namespace tidemark::engine_test
