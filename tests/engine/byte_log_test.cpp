#include "tidemark/detail/byte_log.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "checkpoint/segments.hpp"
#include "keys/key_hash.hpp"
#include "state/log_store.hpp"
#include "state/patch.hpp"
#include "tidemark/testing/state.hpp"

namespace tidemark::detail {
namespace {

/// A key with a few logs, which goes through checkpoints and spills as a shard would take it.
class LoggedKey {
 public:
  void append(std::size_t index, const std::string& bytes) {
    logs_.at(index).append(bytes);
    expected_.at(index) += bytes;
  }

  void empty(std::size_t index) {
    logs_.at(index) = {};
    expected_.at(index).clear();
  }

  void read(std::size_t index) const { EXPECT_EQ(logs_.at(index).whole(), expected_.at(index)); }

  /// Returns the size of the spilled record.
  std::size_t spill_and_fetch() {
    Encoder out;
    out.log_writer = &disk_;
    for (ByteLog& log : logs_) std::exchange(log, {}).save(out);
    Decoder in{out.bytes()};
    in.log_store = &disk_;
    for (ByteLog& log : logs_) log = ByteLog::load(in);
    return out.size();
  }

  /// Returns how many bytes it wrote.
  std::size_t checkpoint() {
    Encoder& out = patches_.begin();
    for (const ByteLog& log : logs_) log.save(out);
    const auto [bytes, is_patch] = patches_.finish();
    std::vector<GroupChanges> groups(key_groups);
    GroupChanges& group = groups[group_of(key_.hash)];
    KeyRecord{key_, bytes, is_patch}.write(group.records);
    group.count = 1;
    group.keys_gained = checkpoints_ == 0 ? 1 : 0;
    group.has_patches = is_patch;
    WriteBatch changes;
    segments_.append(*store_, ++checkpoints_, groups, changes);
    std::size_t written = 0;
    for (const WriteBatch::Change& change : changes.list) written += change.value.size();
    store_->write(changes);
    return written;
  }

  void expect_stored() const {
    std::vector<std::string> found;
    Segments{"keys"}.read(*store_, [&](const KeyRecord& record) {
      for (Decoder in{record.body}; !in.at_end();) found.emplace_back(ByteLog::load(in).whole());
    });
    EXPECT_EQ(found, std::vector(expected_.begin(), expected_.end()));
  }

 private:
  LogStore disk_{{.block_size = 4096}};
  std::array<ByteLog, 3> logs_;
  std::array<std::string, 3> expected_;
  KeyView key_ = hashed_key("key", 3);
  PatchWriter patches_;
  std::shared_ptr<Store> store_ = testing::state_in_memory().store;
  Segments segments_{"keys"};
  std::uint64_t checkpoints_ = 0;
};

TEST(ByteLog, KeepsItsBytesThroughPatchesAndSpills) {
  for (std::uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    LoggedKey key;
    for (int step = 0; step < 400; ++step) {
      const std::size_t index = random() % 3;
      const std::size_t action = random() % 40;
      if (action < 24) key.append(index, std::to_string(random()) + std::string(random() % 900, 'x'));
      if (action == 24) key.empty(index);
      if (action == 25 || action == 26) key.read(index);
      if (action > 26 && action < 34) key.spill_and_fetch();
      if (action < 34) continue;
      key.checkpoint();
      key.expect_stored();
    }
  }
}

TEST(ByteLog, CostsOnlyWhatItHasGained) {
  constexpr std::size_t steps = 1000;
  constexpr std::size_t gain = 1000;
  LoggedKey key;
  std::size_t written = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    key.append(1, std::string(gain, static_cast<char>(step)));
    written += key.checkpoint();
    ASSERT_LT(key.spill_and_fetch(), 2 * ByteLog::long_size);
  }
  EXPECT_LT(written, 4 * steps * gain);
  key.expect_stored();
  key.read(1);
}

TEST(ByteLog, APatchThatReachesBeyondItsRecordIsRefused) {
  Encoder patch;
  patch.put_blob("new");
  patch.put_count(2);
  patch.put_count(3);
  EXPECT_EQ(patched({"abc", "de"}, patch.bytes()), (Pieces{"new", "c", "de"}));
  EXPECT_THROW(static_cast<void>(patched({"abc", "d"}, patch.bytes())), Error);
}

}  // namespace
}  // namespace tidemark::detail
