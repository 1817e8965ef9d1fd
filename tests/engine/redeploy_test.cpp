#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "checkpoint/manifest.hpp"
#include "engine/support.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/testing/state.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using testing::at;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

/// A job that is stopped once it has read all its input so far, changed, and run again.
class ChangedJob : public ::testing::Test {
 protected:
  using Results = std::vector<std::string>;
  using Tally = Keyed<int, std::int64_t>;

  /// Takes part in checkpoints, as a file or a table does.
  class DurableSink final : public Sink<Tally> {
   public:
    explicit DurableSink(Results& results) : results_(results) {}

    void write(const Elements<Tally>& panes, std::string_view /*encoded*/) override {
      for (std::size_t i = 0; i < panes.size(); ++i) {
        const Stamp& stamp = panes.stamp(i);
        const std::string window =
            stamp.window.is_global() ? "all" : std::to_string(stamp.window.start.time_since_epoch() / 1s);
        results_.push_back((stamp.retraction ? "-" : "") + window + '=' +
                           std::to_string(panes.value(i).value));
      }
    }

    std::unique_ptr<Transaction> cut(const Checkpoint& /*checkpoint*/) override {
      struct Empty final : Transaction {
        std::string prepare() override { return ""; }
        void commit() override {}
      };
      return std::make_unique<Empty>();
    }

   private:
    Results& results_;
  };

  /// The watermark follows each record.
  void add(std::initializer_list<int> seconds, int value = 7) {
    for (const int second : seconds) {
      input.add(value, at(second * 1s)).advance_watermark(at(second * 1s));
      length += 2;
    }
  }

  Stream<int> read(Pipeline& pipeline) const {
    // Steps that do nothing keep the input from ending before the stop.
    testing::Script<int> padded = input;
    if (!ends_) padded.advance_clock(min_time).advance_clock(min_time);
    return pipeline.read(padded.source()).named(source_name);
  }

  Stream<Tally> counts_of(const Stream<int>& records) const {
    return records.key_by([](int) { return 0; }).window(windows, firing).combine(count()).named(stage_name);
  }

  void write(const Stream<Tally>& panes) { panes.write(std::make_unique<DurableSink>(results_), "out"); }

  /// Returns what this run emitted.
  Results run(std::vector<std::string> resets = {}) {
    Pipeline pipeline;
    build(pipeline);
    notices.clear();
    RunOptions options{.threads = 2, .batch_size = batch_size, .state = state_};
    options.state->reset_steps = std::move(resets);
    options.on_notice = [this](std::string_view notice) { notices.emplace_back(notice); };
    options.on_checkpoint = [&](const Checkpoint& /*checkpoint*/) {
      if (!ends_ && position() >= length) pipeline.stop();
    };
    summary = pipeline.run(options);
    return std::exchange(results_, {});
  }

  Results finish(std::vector<std::string> resets = {}) {
    ends_ = true;
    return run(std::move(resets));
  }

  /// Leaves the state as 0.1.0 would have, which stored no history.
  void erase_history() const {
    detail::WriteBatch changes;
    changes.erase(detail::history_key);
    state_.store->write(changes);
  }

  /// A run notes only the leaps that records cause, and none of a script's own watermarks.
  void store_leap(Timestamp from, Timestamp to) const {
    auto manifest = detail::read_manifest(*state_.store).value_or(detail::Manifest{});
    manifest.leap = detail::SavedLeap{"", "", 0, from, to};
    detail::WriteBatch changes;
    changes.put(detail::manifest_key, detail::to_bytes(manifest));
    state_.store->write(changes);
  }

  /// Sums the counts in windows of 100 seconds.
  void write_sums(const Stream<Tally>& counts) {
    const auto sizes = counts.map([](const Tally& pane) { return pane.value; });
    write(sizes.key_by([](std::int64_t) { return 0; }).window(fixed(100s)).combine(sum()).named("sums"));
  }

  void start_anew() {
    state_ = testing::state_in_memory();
    start_input_anew();
    ends_ = false;
  }

  void start_input_anew() {
    input = {};
    length = 0;
  }

  static Firing late_by(Duration lateness, Mode mode = Mode::accumulating) {
    return {.allowed_lateness = lateness, .mode = mode};
  }

  static Firing early(Mode mode) { return {.trigger = repeat(after_count(1)), .mode = mode}; }

  testing::Script<int> input;
  std::int64_t length = 0;  ///< Of the input, in steps.
  Windows windows = fixed(10s);
  Firing firing;
  std::size_t batch_size = 1;
  std::string source_name = "read";
  std::string stage_name = "counts";
  std::function<void(Pipeline&)> build = [this](Pipeline& pipeline) { write(counts_of(read(pipeline))); };
  Results notices;
  RunSummary summary;

 private:
  [[nodiscard]] std::int64_t position() const {
    for (const SourceReport& source : inspect_state(state_).sources) {
      if (source.name == source_name && !source.splits.empty()) return source.splits[0].position.offset;
    }
    return 0;
  }

  StateOptions state_ = testing::state_in_memory();
  Results results_;
  bool ends_ = false;
};

using RaisedLateness = ChangedJob;

TEST_F(RaisedLateness, ReopensNoWindowOfAnyKindOverManyRestarts) {
  for (const Windows& kind : {fixed(10s), sliding(20s, 10s), sessions(10s)}) {
    start_anew();
    windows = kind;
    firing = late_by(10s);
    add({1, 2, 3, 100});
    EXPECT_THAT(run(), Contains(HasSubstr("=3")));
    for (const std::uint64_t runs : {1, 2, 3}) {
      firing = late_by(runs * 1h);
      add({4});
      EXPECT_THAT(run(), IsEmpty()) << kind->describe();
      EXPECT_EQ(summary.late, runs) << kind->describe();
    }
  }
}

TEST_F(RaisedLateness, HoldsForTheWindowsThatWereStillKept) {
  firing = late_by(10s);
  add({1, 11, 25});
  EXPECT_THAT(run(), ElementsAre("0=1", "10=1"));
  firing = late_by(1h);
  add({100, 2, 12});
  EXPECT_THAT(run(), ElementsAre("20=1", "10=2"));
}

TEST_F(RaisedLateness, GivesAStatefulStepNoEmptyStateForAnExpiredWindow) {
  build = [this](Pipeline& pipeline) {
    const auto number = [](int, auto& context) { context.emit({0, ++context.state()}); };
    write(
        read(pipeline).key_by(std::identity{}).window(windows, firing).stateful<std::int64_t, Tally>(number));
  };
  add({1, 2, 100});
  EXPECT_THAT(run(), ElementsAre("0=1", "0=2", "100=1"));
  firing = late_by(1h);
  add({3});
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_EQ(summary.late, 1U);
}

TEST_F(RaisedLateness, GivesNoElementAnEmptySideInputForOneThatWasDropped) {
  build = [this](Pipeline& pipeline) {
    const auto records = read(pipeline).window(windows, firing);
    write(
        records.map(records.combine(count()).as_view(), [](int, std::int64_t all) { return Tally{0, all}; }));
  };
  firing = late_by(0s);
  add({1, 2, 100});
  EXPECT_THAT(run(), ElementsAre("0=2", "0=2"));
  firing = late_by(1h);
  add({3});
  EXPECT_THAT(run(), IsEmpty());
}

/// Joins each 0 with the other values within a second, and gives 0 for no match.
class ChangedJoin : public ChangedJob {
 protected:
  ChangedJoin() {
    build = [this](Pipeline& pipeline) {
      const auto records = read(pipeline).window(windows, firing);
      const auto side = [&](bool is_left) {
        return records.filter([is_left](int value) { return (value == 0) == is_left; }).key_by([](int) {
          return 0;
        });
      };
      write(side(true).left_join(side(false), {-1s, 1s}).map([](const auto& match) {
        return Tally{0, match.value.right.value_or(0)};
      }));
    };
  }
};

TEST_F(ChangedJoin, WithMoreLatenessMatchesWhatItStillHadAndDropsTheRest) {
  windows = global_window();
  firing = late_by(10s);
  add({1, 95}, 5);
  add({100}, 6);
  run();
  firing = late_by(1h);
  add({200}, 7);
  add({1, 95}, 0);
  EXPECT_THAT(finish(), ElementsAre("all=5"));
  EXPECT_EQ(summary.late, 1U);
}

TEST_F(ChangedJoin, WithLessLatenessStillGivesItsUnmatchedElements) {
  firing = late_by(1h);
  add({1}, 0);
  run();
  firing = late_by(0s);
  add({100}, 5);
  EXPECT_THAT(finish(), ElementsAre("0=0"));
}

using Reset = ChangedJob;

TEST_F(Reset, OfASourceCountsOpenWindowsAgainAndGivesNoResultTwice) {
  add({1, 2, 11, 12, 13});
  EXPECT_THAT(run(), ElementsAre("0=2"));
  EXPECT_THAT(run({"read"}), IsEmpty());
  EXPECT_THAT(notices, ElementsAre(HasSubstr("'read': discarded its watermark and its place in 1 input"),
                                   HasSubstr("twice: discarded the state of 1 key"),
                                   HasSubstr("end by 1970-01-01T00:00:10.000Z")));
  EXPECT_EQ(summary.late, 0U);
  add({14});
  EXPECT_THAT(finish({"read"}), ElementsAre("10=4"));
}

TEST_F(Reset, OfASourceRebuildsASessionThatBeganLongAgo) {
  windows = sessions(10s);
  add({1, 20, 28, 36, 44});
  EXPECT_THAT(run(), ElementsAre("1=1"));
  EXPECT_THAT(finish({"read"}), ElementsAre("20=4"));
}

TEST_F(Reset, OfASourceThatNowHasLessOverwritesNoResult) {
  firing = late_by(1h);
  add({1, 2, 3, 11});
  EXPECT_THAT(run(), ElementsAre("0=3"));
  input = {};
  add({3, 11, 4});
  EXPECT_THAT(finish({"read"}), ElementsAre("10=1"));
  EXPECT_EQ(summary.late, 1U);
}

TEST_F(Reset, OfASourceLeavesALaterStageItsEarlierPanes) {
  build = [this](Pipeline& pipeline) { write_sums(counts_of(read(pipeline))); };
  add({1, 2, 11, 21});
  run();
  EXPECT_THAT(finish({"read"}), ElementsAre("0=4"));
}

TEST_F(Reset, OfASourceAndALaterStageCountsItsOpenWindowsAgain) {
  build = [this](Pipeline& pipeline) { write_sums(counts_of(read(pipeline))); };
  for (const Results& resets : {Results{"read", "sums"}, Results{"read", "counts", "sums"}}) {
    start_anew();
    add({1, 2, 101, 102, 111, 121});
    EXPECT_THAT(run(), ElementsAre("0=2"));
    EXPECT_THAT(run(resets), IsEmpty());
    add({131});
    EXPECT_THAT(finish(), ElementsAre("100=5"));
  }
}

TEST_F(Reset, OfASourceAfterABadWatermarkOpensTheWindowsThatGaveNoPane) {
  add({1, 2, 7300, 11});
  EXPECT_THAT(run(), ElementsAre("0=2"));
  input = {};
  add({1, 2, 11, 12, 21});
  EXPECT_THAT(finish({"read"}), ElementsAre("10=2", "20=1"));
}

TEST_F(Reset, OfASourceUndoesALeapOfHoursIntoTheFuture) {
  const auto now = std::chrono::floor<std::chrono::hours>(std::chrono::system_clock::now());
  const auto add_at = [this](Timestamp time) {
    input.add(7, time).advance_watermark(time);
    length += 2;
  };
  add_at(now - 1h);
  add_at(now + 5h);
  add_at(now + 5h + 1min);
  EXPECT_EQ(run().size(), 2U);
  store_leap(now - 1h, now + 5h);
  input = {};
  add_at(now - 1h);
  add_at(now + 2h);
  EXPECT_THAT(finish({"read"}), ElementsAre(std::to_string((now + 2h).time_since_epoch() / 1s) + "=1"));
}

TEST_F(Reset, OfASourceFindsNewRecordsLateForClosedWindows) {
  for (const Windows& kind : {fixed(10s), sliding(20s, 10s), sessions(10s)}) {
    for (const std::size_t size : {1U, 100U}) {
      start_anew();
      windows = kind;
      batch_size = 1;
      add({1, 2, 7300, 7400});
      run();
      // The same records come again, but move the watermark no more.
      start_input_anew();
      add({1, 2});
      input.add(7, at(7300s));
      length += 1;
      EXPECT_THAT(run({"read"}), IsEmpty());
      input.add(7, at(7400s));
      add({31, 32, 61});
      batch_size = size;
      EXPECT_THAT(finish(), Each(StartsWith("7"))) << kind->describe();
      EXPECT_EQ(summary.late, 3U) << kind->describe();
    }
  }
}

TEST_F(Reset, OfASourceFindsNoRecordLateThatAStageResetEarlierHadMissed) {
  add({1, 2, 3, 11});
  run();
  add({21});
  run({"counts"});
  EXPECT_THAT(finish({"read"}), ElementsAre("10=1", "20=1"));
  EXPECT_EQ(summary.late, 0U);
}

TEST_F(Reset, ThatWouldKeepLateRecordsAgainNeedsThatOfTheirSinkToo) {
  build = [this](Pipeline& pipeline) {
    const auto records = read(pipeline).key_by([](int) { return 0; }).window(windows);
    const auto counts = records.combine(count());
    write(counts);
    counts.late()
        .map([](const auto&) { return Tally{0, 0}; })
        .write(std::make_unique<DurableSink>(notices), "late");
  };
  add({1, 11, 2});
  run();
  EXPECT_TRUE(refuses<StateMismatch>("'late' could keep again", [&] { run({"read"}); }));
  EXPECT_THAT(finish({"read", "late"}), ElementsAre("10=1"));
}

TEST_F(ChangedJob, ADeduplicationOfTheFirstReleaseJudgesNoTimeThatItMayHaveForgotten) {
  windows = fixed(60s);
  build = [this](Pipeline& pipeline) {
    write(counts_of(read(pipeline).key_by(std::identity{}).deduplicate(10s)));
  };
  add({39}, 1);
  run();
  erase_history();
  add({5}, 2);
  run();
  add({6}, 3);
  add({38}, 1);
  add({39}, 4);
  EXPECT_THAT(finish(), ElementsAre("0=2"));
  EXPECT_EQ(summary.late, 2U);
}

TEST_F(Reset, OfASourceEmptiesWhatWouldTakeItsRecordsForRepeats) {
  build = [this](Pipeline& pipeline) {
    write(counts_of(read(pipeline).key_by(std::identity{}).deduplicate(0s)));
  };
  add({1, 11, 11, 12});
  EXPECT_THAT(run(), ElementsAre("0=1"));
  EXPECT_THAT(finish({"read"}), ElementsAre("10=2"));
}

TEST_F(Reset, OfARenamedSourceCountsNothingTwice) {
  add({1, 11, 12});
  run();
  source_name = "renamed";
  run({"read"});
  EXPECT_THAT(finish({"read"}), ElementsAre("10=2"));
}

TEST_F(Reset, OfOneSourceOfSeveralIsRefused) {
  build = [this](Pipeline& pipeline) {
    const auto other = pipeline.read(testing::Script<int>{}.add(7, at(1s)).source()).named("other");
    write(counts_of(flatten(other, read(pipeline))));
  };
  add({2, 3, 4});
  run();
  EXPECT_TRUE(refuses<StateMismatch>("without losing those of 'other'", [&] { run({"read"}); }));
  EXPECT_THAT(finish({"read", "other"}), ElementsAre("0=4"));
}

TEST_F(Reset, ThatWouldRepeatOutputNeedsThatOfTheSinkToo) {
  firing = early(Mode::discarding);
  add({1, 11});
  EXPECT_THAT(run(), ElementsAre("0=1", "10=1", "0=0"));
  EXPECT_TRUE(refuses<StateMismatch>("'out' would write again", [&] { run({"read"}); }));
  EXPECT_THAT(run({"read", "out"}), ElementsAre("10=1"));
}

TEST_F(Reset, OfAStageGivesNoPartOfAWindowThatHasHadItsResult) {
  for (const char* name : {"counts", "renamed"}) {
    start_anew();
    stage_name = "counts";
    firing = late_by(1h);
    add({1, 2, 3, 11});
    EXPECT_THAT(run(), ElementsAre("0=3"));
    stage_name = name;
    run({"counts"});
    EXPECT_THAT(notices, Contains(HasSubstr("'counts': discarded the state of 1 key")));
    add({4, 21, 22});
    EXPECT_THAT(finish({"counts"}), ElementsAre("20=2"));
    EXPECT_EQ(summary.late, 1U);
  }
}

TEST_F(Reset, OfAStageGivesNoPartOfAWindowThatHasHadEarlyPanes) {
  firing = early(Mode::accumulating);
  add({1, 2});
  EXPECT_THAT(run(), ElementsAre("0=1", "0=2"));
  add({3, 11});
  EXPECT_THAT(run({"counts"}), ElementsAre("10=1"));
  EXPECT_EQ(summary.late, 1U);
}

TEST_F(Reset, OfRunningTotalsNeedsThatOfTheSourceToo) {
  windows = global_window();
  firing = early(Mode::accumulating);
  add({1, 2});
  run();
  add({3});
  EXPECT_TRUE(refuses<StateMismatch>("lack all earlier records", [&] { run({"counts"}); }));
  EXPECT_EQ(run({"counts", "read"}).back(), "all=3");
}

TEST_F(Reset, ActsOnceUntilItIsAskedForAnew) {
  const auto acts = [this](const std::string& request) {
    add({1});
    run({request});
    return ::testing::Value(notices, Contains(HasSubstr("reset step 'counts': discarded")));
  };
  add({1});
  run();
  EXPECT_TRUE(acts("counts"));
  EXPECT_FALSE(acts("counts"));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("'counts' was reset at checkpoint")));
  windows = fixed(20s);
  EXPECT_TRUE(acts("counts"));
  EXPECT_TRUE(acts("counts@again"));
  run();
  EXPECT_FALSE(acts("counts@again"));
  EXPECT_TRUE(acts("counts"));
  EXPECT_THAT(finish({"counts"}), ElementsAre("0=1"));
}

TEST_F(Reset, InAJobsFirstCommandDoesNotActInItsSecondRun) {
  add({1, 2});
  run({"counts"});
  EXPECT_THAT(finish({"counts"}), ElementsAre("0=2"));
}

TEST_F(ChangedJob, ANewStageGivesNoPartOfAWindowThatIsPast) {
  const auto counting =
      std::exchange(build, [this](Pipeline& pipeline) { read(pipeline).for_each([](int) {}); });
  add({1, 2, 11});
  run();
  build = counting;
  firing = late_by(1h);
  add({3, 21});
  EXPECT_THAT(finish(), ElementsAre("20=1"));
}

TEST_F(ChangedJob, ANewSourceReopensNoWindowThatHasExpired) {
  add({1, 2, 11});
  EXPECT_THAT(run(), ElementsAre("0=2"));
  build = [this](Pipeline& pipeline) {
    const auto old = read(pipeline);
    const auto added =
        pipeline.read(testing::Script<int>{}.add(7, at(3s)).add(7, at(12s)).source()).named("added");
    write(counts_of(flatten(old, added)));
  };
  EXPECT_THAT(finish(), ElementsAre("10=2"));
  EXPECT_EQ(summary.late, 1U);
}

}  // namespace
}  // namespace tidemark::engine_test
