#include "spill/spilled_keys.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "keys/key_hash.hpp"

namespace tidemark::detail {
namespace {

constexpr std::size_t small_block = 256;

Timestamp due_at(std::size_t ticks) { return Timestamp{Duration{static_cast<std::int64_t>(ticks)}}; }

/// `SpilledKeys` beside a map that must agree with it. A key is a number, and is spelled anew each time.
class CheckedSpill {
 public:
  CheckedSpill(std::size_t memory, std::uint64_t hashes) : keys({{}, small_block}, memory), hashes_(hashes) {}

  [[nodiscard]] bool has(std::size_t number) const { return model_.contains(std::to_string(number)); }

  void put(std::size_t number, std::size_t body_size, const DueTimes& due_times) {
    const std::string identity = std::to_string(number);
    const std::string spelling = identity + std::string(++puts_ % 3, '+');
    std::string body = std::to_string(puts_);
    body.resize(body_size, static_cast<char>(puts_));
    put({view_of(spelling, identity.size()), body}, due_times);
  }

  void put(const KeyRecord& record, const DueTimes& due_times) {
    model_[std::string{record.key.identity()}] = {std::string{record.key.bytes()}, std::string{record.body},
                                                  due_times};
    times_.insert(due_times.event_time);
    clocks_.insert(due_times.clock);
    keys.put(record, due_times);
  }

  void take(std::size_t number) {
    const std::string identity = std::to_string(number);
    const std::optional<KeyRecord> record = keys.take(view_of(identity, identity.size()));
    ASSERT_EQ(record.has_value(), has(number)) << number;
    if (!record) return;
    EXPECT_EQ(record->key.identity(), identity);
    taken(*record);
  }

  std::optional<KeyRecord> take_due(const DueTimes& now) {
    const std::optional<KeyRecord> record = keys.take_due(now);
    if (record) {
      const DueTimes due_times = taken(*record);
      EXPECT_TRUE(due_times.event_time < now.event_time || due_times.clock < now.clock);
    } else {
      EXPECT_GE(keys.earliest_due().event_time, now.event_time);
      EXPECT_GE(keys.earliest_due().clock, now.clock);
    }
    check();
    return record;
  }

  bool take_any() {
    const std::optional<KeyRecord> record = keys.take_any();
    EXPECT_EQ(record.has_value(), !model_.empty());
    if (record) taken(*record);
    return record.has_value();
  }

  void check() const {
    EXPECT_EQ(keys.size(), model_.size());
    if (model_.empty()) return;
    EXPECT_LE(keys.earliest_due().event_time, *times_.begin());
    EXPECT_LE(keys.earliest_due().clock, *clocks_.begin());
  }

  void check_storm_time(std::size_t count) {
    const auto time_of = [this](std::size_t rank) {
      return rank < times_.size() ? *std::next(times_.begin(), static_cast<std::ptrdiff_t>(rank))
                                  : Timestamp::max();
    };
    const Timestamp time = keys.storm_at(count).event_time;
    EXPECT_LE(time, time_of(count));
    EXPECT_GE(time, time_of(count) == Timestamp::max() ? Timestamp::max() : time_of(count / 4));
  }

  SpilledKeys keys;

 private:
  struct Expected {
    std::string spelling;
    std::string body;
    DueTimes due_times;
  };

  [[nodiscard]] KeyView view_of(std::string_view bytes, std::size_t identity_size) const {
    KeyView key = hashed_key(bytes, identity_size);
    key.hash %= hashes_;
    return key;
  }

  DueTimes taken(const KeyRecord& record) {
    const std::string identity{record.key.identity()};
    const Expected expected = model_.at(identity);
    EXPECT_EQ(record.key.bytes(), expected.spelling);
    EXPECT_EQ(record.key.hash, view_of(identity, identity.size()).hash);
    EXPECT_EQ(record.body, expected.body);
    model_.erase(identity);
    times_.erase(times_.find(expected.due_times.event_time));
    clocks_.erase(clocks_.find(expected.due_times.clock));
    return expected.due_times;
  }

  std::uint64_t hashes_;
  std::size_t puts_ = 0;
  std::map<std::string, Expected> model_;
  std::multiset<Timestamp> times_;
  std::multiset<Timestamp> clocks_;
};

constexpr std::uint64_t all_hashes = ~std::uint64_t{0};

/// The seed also chooses the memory, whether hashes collide, how many keys there are, and whether times tie.
class RandomSpilling {
 public:
  explicit RandomSpilling(unsigned seed)
      : random_(seed),
        spill_(seed % 2 == 0 ? 0 : 12 * small_block, seed % 4 == 3 ? 40 : all_hashes),
        numbers_(seed % 3 == 0 ? 30 : 1200),
        spread_(seed % 5 == 0 ? 3 : 500) {}

  void run() {
    for (std::size_t i = 0; i < 6000 && !::testing::Test::HasFailure(); ++i) {
      step(i % 3000 < 2000);
      spill_.check();
    }
    while (spill_.take_any()) spill_.check();
    EXPECT_EQ(spill_.keys.earliest_due().event_time, Timestamp::max());
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Timestamp some_time() { return below(4) == 0 ? Timestamp::max() : due_at(now_ + below(spread_)); }
  DueTimes some_due_times() { return {some_time(), below(2) == 0 ? Timestamp::max() : some_time()}; }

  void step(bool is_growing) {
    const std::size_t number = below(numbers_);
    const std::size_t choice = below(100);
    if (choice < (is_growing ? 75U : 20U)) {
      const std::size_t size = below(20) == 0 ? below(4 * small_block) : below(30);
      spill_.take(number);
      spill_.put(number, size, some_due_times());
    } else if (choice < 88) {
      spill_.take(number);
    } else if (choice < 96) {
      spill_.check_storm_time(below(10) == 0 ? below(300) : 24);
    } else if (choice < 98) {
      spill_.take_any();
    } else if (!is_growing || below(10) == 0) {
      pass_time();
    }
  }

  /// Some keys are put back meanwhile, and some of those are due again.
  void pass_time() {
    now_ += below(spread_ / 8 + 2);
    const DueTimes due{due_at(now_), due_at(now_ - below(now_ + 1) / 4)};
    while (const std::optional<KeyRecord> record = spill_.take_due(due)) {
      if (below(3) == 0)
        spill_.put(*record, below(4) == 0 ? DueTimes{due_at(0), due_at(0)} : some_due_times());
    }
  }

  std::mt19937_64 random_;
  CheckedSpill spill_;
  std::size_t numbers_;
  std::size_t spread_;
  std::size_t now_ = 0;
};

TEST(SpilledKeys, AgreeWithAMap) {
  for (unsigned seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomSpilling{seed}.run();
  }
}

TEST(SpilledKeys, NeverTimerWithoutATimer) {
  CheckedSpill spill{0, all_hashes};
  spill.put(1, 5, {});
  spill.put(2, 5, {Timestamp::min(), Timestamp::max()});
  EXPECT_FALSE(spill.take_due({Timestamp::min(), Timestamp::min()}));
  EXPECT_TRUE(spill.take_due({}));
  EXPECT_FALSE(spill.take_due({}));
  EXPECT_EQ(spill.keys.size(), 1);
}

TEST(SpilledKeys, MakeNoFileForAFew) {
  SpilledKeys keys{{"/no/such/directory"}, 0};
  for (int i = 0; i < 100; ++i) {
    const std::string name = std::to_string(i);
    keys.put({hashed_key(name, name.size()), "body"}, {due_at(1), due_at(2)});
  }
  EXPECT_EQ(keys.size(), 100);
  EXPECT_EQ(keys.disk_size(), 0);
}

/// A key of these tests, with its header and its three entries, and the blocks that may lie spare.
constexpr std::size_t disk_for_key = 110;
constexpr std::size_t disk_to_spare = 64 * small_block;

TEST(SpilledKeys, KeepTheDiskInProportionWhileKeysComeAndGo) {
  constexpr std::size_t live = 300;
  std::mt19937_64 random{1};
  CheckedSpill spill{0, all_hashes};
  std::size_t most = 0;
  for (std::size_t number = 0; number < 20'000; ++number) {
    // The timers never come due, and a few old keys never go.
    spill.put(number, 10, {due_at(random() % 1000), due_at(number)});
    if (number >= live && (number > 10 * live || number % 100 != 0)) spill.take(number - live);
    most = std::max(most, spill.keys.disk_size());
  }
  EXPECT_GT(most, live * disk_for_key);
  EXPECT_LT(most, 4 * live * disk_for_key + disk_to_spare);
}

TEST(SpilledKeys, GiveTheDiskBackWhenFewAreLeft) {
  constexpr std::size_t count = 8000;
  CheckedSpill spill{0, all_hashes};
  for (std::size_t number = 0; number < count; ++number)
    spill.put(number, 10, {due_at(number), due_at(number)});
  EXPECT_GT(spill.keys.disk_size(), count * disk_for_key * 3 / 4);
  for (std::size_t i = 0; i < count - 100; ++i) spill.take(i * 4001 % count);
  EXPECT_LT(spill.keys.disk_size(), 600 * disk_for_key + disk_to_spare);
}

}  // namespace
}  // namespace tidemark::detail
