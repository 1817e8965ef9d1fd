#include "time/strays.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <vector>

#include "checkpoint/manifest.hpp"

namespace tidemark::detail {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// A split whose times are given from a start that is long before the present.
class Strays : public ::testing::Test {
 protected:
  using Offsets = std::vector<Duration>;
  using Rest = Lookahead::Rest;

  static constexpr Timestamp start = std::chrono::sys_days{2025y / 1 / 1};
  static constexpr Duration day = 24h;

  static Offsets series(Duration from, int count, Duration step = 1s) {
    Offsets offsets;
    for (int i = 0; i < count; ++i) offsets.push_back(from + i * step);
    return offsets;
  }

  /// Returns the strays among records that are all at hand.
  Offsets read(const std::vector<Offsets>& parts, Rest rest = Rest::none) {
    Entries entries;
    for (const Offsets& part : parts) {
      for (const Duration offset : part) entries.times.push_back(start + offset);
    }
    EXPECT_TRUE(mark_strays(entries, {.rest = rest, .now = start + now, .is_live = is_live}, 5s, history));
    Offsets strays;
    for (std::size_t item = 0; item < entries.size(); ++item) {
      if (entries[item].stray) strays.push_back(entries.times[item] - start);
    }
    return strays;
  }

  /// Returns the strays among records of which each is the latest when it is read.
  Offsets trickle(const Offsets& offsets) {
    Offsets strays;
    for (const Duration offset : offsets) {
      if (!read({{offset}}, Rest::unwritten).empty()) strays.push_back(offset);
    }
    return strays;
  }

  ClockHistory history;
  Duration now = 1000 * day;
  bool is_live = false;
};

TEST_F(Strays, AreFoundAtTheStartInTheMiddleAndInRuns) {
  EXPECT_THAT(read({{3h}, series(0s, 100), {5min}, series(100s, 100)}), ElementsAre(3h, 5min));
  EXPECT_EQ(read({series(day, 50), series(200s, 200)}), series(day, 50));
}

TEST_F(Strays, MayLookLikeSparseDataUntilTheRestIsSeen) {
  const Offsets wrong = series(day, 8, day);
  EXPECT_EQ(read({series(-day, 4, -day), wrong, series(0s, 200)}), wrong);
  history = {};
  EXPECT_THAT(trickle(series(-day, 4, -day)), IsEmpty());
  EXPECT_EQ(trickle(wrong), wrong);
  EXPECT_EQ(trickle(series(0s, 50)), series(0s, 8));
}

TEST_F(Strays, APauseIsNoneThoughStragglersFollowIt) {
  EXPECT_THAT(read({series(0s, 100), series(day, 10), series(100s, 5), series(day + 10s, 200)}), IsEmpty());
  history = {};
  EXPECT_THAT(read({series(0s, 100), {10min}, series(0s, 90)}), IsEmpty());
  history = {};
  EXPECT_THAT(read({{1s, 10min}, series(2s, 10)}), IsEmpty());
}

TEST_F(Strays, ASmallLeapAmongTheFirstRecordsIsJudgedAsAnyOther) {
  EXPECT_THAT(read({series(0s, 10), {50min}, series(10s, 191)}), ElementsAre(50min));
  history = {};
  EXPECT_THAT(read({{50min}, series(0s, 200)}), ElementsAre(50min));
  history = {};
  EXPECT_THAT(trickle({now + 50min, now, now + 50min, now + 1s}), ElementsAre(now + 50min, now + 50min));
}

TEST_F(Strays, TheLatestIsDoubtedIfItLeapsHoursOutOfASteadyPace) {
  EXPECT_THAT(trickle(series(0s, 100)), IsEmpty());
  EXPECT_THAT(trickle({2h, 100s}), ElementsAre(2h));
  EXPECT_EQ(trickle(series(3h, 30)), series(3h, 16));
  EXPECT_THAT(trickle(series(6h, 5, 3h)), IsEmpty());
}

TEST_F(Strays, ALiveSplitNeverLeapsIntoTheFarFutureButMayWalkThere) {
  is_live = true;
  const Offsets wrong = series(now + 1000 * day, 300);
  EXPECT_EQ(read({wrong}, Rest::coming), wrong);
  EXPECT_EQ(trickle(wrong), wrong);
  EXPECT_THAT(read({series(now, 1000, 1h), series(now + 1000h, 200)}, Rest::unwritten), IsEmpty());
}

TEST_F(Strays, AFarOneNeedsFewRecordsAgainstIt) {
  EXPECT_THAT(read({{0s, 1s, 9 * day, 2s}}), ElementsAre(9 * day));
  history = {};
  EXPECT_THAT(read({{0s, day, 2 * day, day}}), IsEmpty());
}

TEST_F(Strays, WaitForWhatIsComingAndLeaveTheHistoryAlone) {
  Entries entries{.times = {start}};
  EXPECT_FALSE(mark_strays(entries, {}, 5s, history));
  EXPECT_EQ(history.event.records, 0U);
}

TEST_F(Strays, TheLatestIsDoubtedIfItLeapsFarAndBelievedOnceOthersFollow) {
  EXPECT_THAT(trickle({0s, 1s, 10min, 2h, 30 * day, 2h + 1s}), ElementsAre(30 * day));
  EXPECT_EQ(trickle(series(60 * day, 30)), series(60 * day, 16));
}

TEST_F(Strays, SparseLiveDataIsBelievedAtOnce) { EXPECT_THAT(trickle(series(0s, 20, 30 * day)), IsEmpty()); }

TEST_F(Strays, ThePresentIsBelievedAfterAnyPauseAndTheFutureIsNot) {
  EXPECT_THAT(trickle({now + day}), SizeIs(1));
  EXPECT_THAT(trickle(series(0s, 20)), IsEmpty());
  EXPECT_THAT(trickle({now, now + 10min, now + 1s}), ElementsAre(now + 10min));
}

TEST_F(Strays, ASplitThatIsAlwaysAheadOfTheSystemIsSoonBelievedForGood) {
  EXPECT_THAT(trickle(series(now + 9h, 20)), SizeIs(16));
  now += 3 * day;
  EXPECT_THAT(trickle({now + 9h, now + 12h}), ElementsAre(now + 12h));
}

TEST_F(Strays, ALeapAtTheEndOfAPieceIsDoubtedWhileTheRestIsWithheld) {
  EXPECT_THAT(read({series(0s, 100), {1h}}, Rest::withheld), ElementsAre(1h));
  EXPECT_THAT(read({series(100s, 5), series(2h, 20)}, Rest::withheld), IsEmpty());
}

TEST_F(Strays, TheHistoryIsStoredAfterTheRecordOfTheFirstRelease) {
  read({series(0s, 20)});
  const SavedSource source{.splits = {{"a", {.offset = 7, .clocks = history}}}};
  EXPECT_EQ(from_bytes<SavedSource>(to_bytes(source)).splits.at("a").clocks.event.highest, start + 19s);

  Encoder old;
  encode(source, old);
  const SavedSplit split = from_bytes<SavedSource>(old.bytes()).splits.at("a");
  EXPECT_EQ(split.offset, 7);
  EXPECT_EQ(split.clocks.event.records, 0U);
}

}  // namespace
}  // namespace tidemark::detail
