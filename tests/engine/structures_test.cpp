#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "base/serialization.hpp"
#include "base/word_sorter.hpp"
#include "checkpoint/manifest.hpp"
#include "grouping/skip_index.hpp"
#include "keys/key_hash.hpp"
#include "keys/key_table.hpp"
#include "tidemark/testing/state.hpp"
#include "time/pacer.hpp"
#include "time/source_watermark.hpp"
#include "time/timer_wheel.hpp"

namespace tidemark::detail {
namespace {

using namespace std::chrono_literals;

TEST(SkipIndex, FindTheFirstOfAListFromATimeOnOrElseItsLast) {
  std::mt19937_64 random{1};
  const std::array<char, 3> lists{};
  std::array<std::map<Timestamp, int>, 3> plain;
  SkipIndex<char, int> index;
  for (int step = 0; step < 60'000; ++step) {
    const char& list = lists.at(random() % lists.size());
    std::map<Timestamp, int>& nodes = plain.at(&list - lists.data());
    const Timestamp time{Duration{random() % 2000}};
    auto at = nodes.lower_bound(time);
    if (at == nodes.end() && !nodes.empty()) --at;
    ASSERT_EQ(index.near(list, time), at == nodes.end() ? nullptr : &at->second) << "step " << step;

    // The lists fill and empty by turns.
    if (step / 10'000 % 2 == 0) {
      if (!nodes.contains(time)) index.add({&list, time, &nodes[time]});
    } else if (at != nodes.end()) {
      index.remove({&list, at->first, &at->second});
      nodes.erase(at);
    }
  }
}

TEST(TimerWheel, GivesExactlyTheTimersThatAreDue) {
  std::mt19937_64 random{1};
  const auto any_scale = [&] { return Duration{random() % (1ULL << (random() % 36))}; };
  TimerWheel wheel;
  std::multiset<Timestamp> pending;
  Timestamp now{-1000h};
  for (int step = 0; step < 20'000; ++step) {
    const Timestamp time = random() % 10 == 0 ? now - any_scale() : now + any_scale();
    wheel.file(time, nullptr);
    pending.insert(time);
    if (random() % 3 != 0) continue;

    now += any_scale() / 1000;
    ASSERT_LE(wheel.earliest(), *pending.begin());
    std::vector<Timer> due;
    wheel.take_due(now, due);
    std::multiset<Timestamp> taken;
    for (const Timer& timer : due) taken.insert(timer.time);
    ASSERT_EQ(taken, std::multiset(pending.begin(), pending.lower_bound(now))) << "step " << step;
    pending.erase(pending.begin(), pending.lower_bound(now));
    ASSERT_GE(wheel.earliest(), now);
  }
}

TEST(TimerWheel, GivesStormsOfTimersWhenTheyAreDue) {
  std::mt19937_64 random{3};
  TimerWheel wheel;
  std::multiset<Timestamp> pending;
  for (Timestamp now; now < Timestamp{20min}; now += Duration{random() % 3000}) {
    for (std::uint64_t count = 1ULL << (random() % 10); count > 0; --count)
      wheel.file(*pending.insert(now + Duration{random() % (1ULL << (8 + count % 8))}), nullptr);
    std::vector<Timer> due;
    wheel.take_due(now, due);
    std::multiset<Timestamp> taken;
    for (const Timer& timer : due) taken.insert(timer.time);
    ASSERT_EQ(taken, std::multiset(pending.begin(), pending.lower_bound(now)));
    pending.erase(pending.begin(), pending.lower_bound(now));
    ASSERT_LE(wheel.earliest(), *pending.begin());
  }
}

/// Two words, and a third number that breaks ties.
struct Triples {
  static constexpr std::size_t levels = 2;

  [[nodiscard]] std::uint64_t word(std::uint32_t item, std::size_t level) const { return items[item][level]; }
  [[nodiscard]] bool breaks_tie(std::uint32_t a, std::uint32_t b) const { return items[a][2] < items[b][2]; }

  std::vector<std::array<std::uint64_t, 3>> items;
};

TEST(WordSorter, AgreesWithAStableSortHoweverWordsAreSpread) {
  std::mt19937_64 random{5};
  WordSorter sorter;
  for (int trial = 0; trial < 400; ++trial) {
    Triples triples;
    triples.items.resize(random() % (1U << (random() % 12)));
    for (std::size_t level = 0; level < 3; ++level) {
      const std::uint64_t mask = random() % 3 == 0 ? random() % 4 : ~0ULL >> (random() % 64);
      const std::uint64_t skew = 1 + random() % 64;
      for (auto& item : triples.items) {
        const std::uint64_t number = random() & mask;
        item[level] = number >> (random() % skew);
      }
    }
    std::vector<std::uint32_t> expected(triples.items.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, {}, [&](std::uint32_t item) { return std::pair{triples.items[item], item}; });
    ASSERT_TRUE(
        std::ranges::equal(sorter.sort(expected.size(), triples), expected, {}, &WordSorter::Entry::item))
        << "trial " << trial;
  }
}

TEST(Keys, DifferInAnyByteAtAnyLength) {
  for (std::uint32_t size = 1; size < 40; ++size) {
    const std::string plain(size, 'a');
    for (std::uint32_t at = 0; at < size; ++at) {
      for (const char byte : {'\0', '\1', '\2', '\xFF'}) {
        std::string other = plain;
        other[at] = byte;
        StoredKey key;
        key.assign({0, other.data(), size, size});
        ASSERT_EQ(key.identity(), other);
        ASSERT_EQ(key.prefix(), prefix_of(other));
        const std::string rest(StoredKey::short_size, 'z');
        ASSERT_TRUE(key.has_identity((other + rest).data(), size));
        ASSERT_FALSE(key.has_identity((plain + rest).data(), size)) << size << ", " << at;
        ASSERT_FALSE(key.has_identity((other + rest).data(), size - 1));
        ASSERT_EQ(from_bytes<std::string>(to_bytes(other)), other);
        ASSERT_EQ(to_bytes(other) < to_bytes(plain), other < plain);
      }
    }
  }
}

TEST(KeyTable, AgreesWithAMapThoughHashesCollide) {
  std::mt19937_64 random{2};
  KeyTable table;
  std::map<std::string, StoredKey*> model;
  for (int step = 0; step < 50'000; ++step) {
    const std::uint64_t number = random() % 600;
    const std::string name = std::to_string(number);
    const auto size = static_cast<std::uint32_t>(name.size());
    // Few hashes, at the table's end, make long runs that wrap around.
    const KeyView key{~(number % 37), name.data(), size, size};
    ASSERT_EQ(table.find(key), model.contains(name) ? model[name] : nullptr) << "step " << step;
    if (model.contains(name)) {
      table.erase(*model.extract(name).mapped(), key.hash);
    } else {
      model[name] = &table.add(key);
    }
    ASSERT_EQ(table.size(), model.size());
  }
}

TEST(KeyTable, KeepsItsKeysWhileItsSegmentsSplit) {
  std::mt19937_64 random{4};
  KeyTable table{5};
  std::map<std::string, StoredKey*> model;
  for (int step = 0; step < 50'000; ++step) {
    const std::string name = std::to_string(random() % 20'000);
    const KeyView key = hashed_key(name, name.size());
    ASSERT_EQ(table.find(key), model.contains(name) ? model[name] : nullptr) << "step " << step;
    if (!model.contains(name)) {
      model[name] = &table.add(key);
      continue;
    }
    const Route route{.tag = tag_of(key.hash)};
    StoredKey* guess = nullptr;
    table.guess({&route, 1}, {&guess, 1});
    ASSERT_EQ(guess, model[name]);
    if (random() % 4 == 0) table.erase(*model.extract(name).mapped(), key.hash);
  }
  EXPECT_EQ(table.size(), model.size());
}

SourceWatermark splits_at(std::initializer_list<Duration> watermarks) {
  SourceWatermark source;
  for (const Duration watermark : watermarks) {
    source.add_split();
    source.set(source.all_splits() - 1, Timestamp{watermark});
  }
  source.advance();
  return source;
}

TEST(SourceWatermark, AnIdleSplitLetsGoAndCannotPullItBack) {
  SourceWatermark source = splits_at({10s, 50s});
  EXPECT_EQ(source.holder(), 0U);
  source.set_idle(0, true);
  EXPECT_EQ(source.get(), Timestamp{50s});

  source.set_idle(0, false);
  source.set(1, Timestamp{90s});
  source.advance();
  EXPECT_EQ(source.get(), Timestamp{50s});
}

TEST(SourceWatermark, StaysWhenAllAreIdleUnlessItGains) {
  SourceWatermark source = splits_at({10s, 50s});
  source.set_idle(1, true);
  source.set_idle(0, true);
  EXPECT_EQ(source.get(), Timestamp{10s});
  EXPECT_EQ(source.holder(), std::nullopt);
  source.gain(3s);
  EXPECT_EQ(source.get(), Timestamp{53s});
}

TEST(StoredWindows, SpanAllOfTimeButNoMore) {
  const auto stored = [](const Window& window) {
    Encoder out;
    put_window(window, out);
    Decoder in{out.bytes()};
    return get_window(in);
  };
  const Window widest{min_time - max_duration, max_time + max_duration};
  EXPECT_EQ(stored(widest), widest);
  EXPECT_THROW(stored({Timestamp::max() - tick, Timestamp::max()}), Error);
  EXPECT_THROW(stored({Timestamp{}, Timestamp::max()}), Error);
}

TEST(StoredManifest, IsDamagedIfItListsAStepThatItLacks) {
  const StateOptions state = testing::state_in_memory();
  WriteBatch changes;
  changes.put(manifest_key, to_bytes(Manifest{.number = 1, .order = {"lost"}}));
  state.store->write(changes);
  EXPECT_THROW(static_cast<void>(read_manifest(*state.store)), Error);
}

TEST(StoredManifest, IsDamagedIfOneOfItsTimesIsOutOfRange) {
  const auto read_back = [](const Manifest& manifest) {
    const StateOptions state = testing::state_in_memory();
    WriteBatch changes;
    changes.put(manifest_key, to_bytes(manifest));
    state.store->write(changes);
    return read_manifest(*state.store).has_value();
  };
  const auto each_with = [](Timestamp time) {
    return std::vector<Manifest>{{.taken_at = time},
                                 {.clock = time},
                                 {.leap = SavedLeap{.from = time}},
                                 {.leap = SavedLeap{.to = time}}};
  };
  for (const Timestamp time : {min_time, max_time}) {
    for (const Manifest& manifest : each_with(time)) EXPECT_TRUE(read_back(manifest));
  }
  for (const Timestamp time : {Timestamp::min(), Timestamp::max()}) {
    for (const Manifest& manifest : each_with(time)) EXPECT_THROW(read_back(manifest), Error);
  }
}

TEST(StoredWatermarks, AreRefusedIfOutOfRange) {
  const StateOptions state = testing::state_in_memory();
  WriteBatch changes;
  changes.put(record_key("source"), to_bytes(SavedSource{.watermark = Timestamp::min()}));
  changes.put(record_key("split"), to_bytes(SavedSource{.splits = {{"a", {.watermark = Timestamp::max()}}}}));
  changes.put(history_key, to_bytes(History{.stages = {{"sum", {.watermark = Timestamp::min()}}}}));
  state.store->write(changes);

  const auto refuses = ::testing::ThrowsMessage<Error>(
      state.store->name() + " is damaged (a time in it is out of range); restore it from a copy");
  EXPECT_THAT([&] { return read_source(*state.store, "source"); }, refuses);
  EXPECT_THAT([&] { return read_source(*state.store, "split"); }, refuses);
  EXPECT_THAT([&] { return read_history(*state.store); }, refuses);
}

TEST(TimestampText, ReachesBothEndsOf64Bits) {
  std::string text;
  append_timestamp(text, Timestamp::min());
  EXPECT_EQ(text, "-292275055-05-16T16:47:04.192Z");
  text.clear();
  append_timestamp(text, Timestamp::max());
  EXPECT_EQ(text, "+292278994-08-17T07:12:55.807Z");
}

TEST(Pacer, KeepsToTheSlowerOfSpeedAndRate) {
  const SteadyTime start{100s};
  Pacer pacer{10.0, 2.0};
  EXPECT_EQ(pacer.due(0, Timestamp{1h}, start), start);
  EXPECT_EQ(pacer.due(1, Timestamp{1h + 20s}, start + 1h), start + 2s);
  EXPECT_EQ(pacer.due(10, Timestamp{1h + 20s}, start), start + 5s);
  EXPECT_EQ(pacer.due(11, max_time, start), SteadyTime::max());
}

}  // namespace
}  // namespace tidemark::detail
