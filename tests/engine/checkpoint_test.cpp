#include <gmock/gmock.h>

#include "base/serialization.hpp"
#include "checkpoint/manifest.hpp"
#include "engine/support.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/testing/state.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using testing::at;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Script;

using Count = Keyed<int, std::int64_t>;

/// A record's key is its value.
struct Job {
  std::vector<Script<int>> splits;
  Windows windows = fixed(10s);
  Firing firing;
  std::string name = "counts";
  std::string key = "the value";
  std::function<std::unique_ptr<Sink<Count>>()> sink;
  RunOptions options{.threads = 2, .batch_size = 1, .state = testing::state_in_memory()};

  std::vector<std::int64_t> counts;

  /// Stops once it has read this many records in all.
  RunSummary run(std::optional<std::uint64_t> stop_at = {}, void (Pipeline::*end)() = &Pipeline::stop) {
    Pipeline pipeline;
    const auto panes = pipeline.read(Script<int>::source_of(splits))
                           .key_by(std::identity{})
                           .window(windows, firing)
                           .combine(count())
                           .named(name)
                           .defined_by("key", key);
    panes.for_each([this](const Count& pane) { counts.push_back(pane.value); });
    if (sink) panes.write(sink());
    RunOptions all = options;
    all.on_checkpoint = [&](const Checkpoint& checkpoint) {
      if (options.on_checkpoint) options.on_checkpoint(checkpoint);
      if (stop_at && pipeline.progress().read >= *stop_at) (pipeline.*end)();
    };
    return pipeline.run(all);
  }

  StateOptions& state() { return options.state ? *options.state : options.state.emplace(); }
};

Job three_records() { return {{Script<int>{}.add(7, at(1s)).add(7, at(2s)).add(7, at(3s))}}; }

TEST(Checkpoints, AStopKeepsWindowsOpenAndTheNextRunGoesOn) {
  Job job = three_records();
  EXPECT_TRUE(job.run(2).interrupted);
  EXPECT_THAT(job.counts, IsEmpty());

  const StateReport report = inspect_state(job.state());
  EXPECT_FALSE(report.finished);
  EXPECT_EQ(report.sources.at(0).splits.at(0).position.offset, 2);
  EXPECT_EQ(report.steps.at(0).keys, 1U);
  EXPECT_EQ(report.steps.at(0).definition.at("window"), "fixed:10s");

  const RunSummary summary = job.run();
  EXPECT_THAT(job.counts, ElementsAre(3));
  EXPECT_EQ(summary.read, 3U);
  EXPECT_EQ(summary.read_earlier, 2U);
}

TEST(Checkpoints, AJobThatFinishedOrWasDrainedDoesNothingMore) {
  for (const std::uint64_t read : {2, 3}) {
    Job job = three_records();
    job.run(read == 2 ? std::optional{read} : std::nullopt, &Pipeline::drain);
    const std::uint64_t last = inspect_state(job.state()).checkpoint;
    std::string notice;
    job.options.on_notice = [&](std::string_view text) { notice = text; };
    EXPECT_EQ(job.run().read, read);
    EXPECT_THAT(job.counts, ElementsAre(read));
    EXPECT_THAT(notice, HasSubstr("had finished"));
    EXPECT_EQ(inspect_state(job.state()).checkpoint, last);
  }
}

TEST(Checkpoints, TheWatermarkOutlastsARestart) {
  Job job{{Script<int>{}.add(7, at(1s)).advance_watermark(at(25s)).add(7, at(25s)).add(7, at(2s))}};
  job.run(2);
  EXPECT_EQ(job.run().late, 1U);
  EXPECT_THAT(job.counts, ElementsAre(1, 1));
}

TEST(Checkpoints, AStagesWatermarkThatIsOutOfRangeIsRefused) {
  Job job = three_records();
  job.run(2);
  detail::WriteBatch damage;
  damage.put(detail::record_key("counts"), detail::to_bytes(Timestamp::min()));
  job.state().store->write(damage);
  EXPECT_THAT([&] { job.run(); }, ::testing::ThrowsMessage<Error>(::testing::AllOf(
                                      HasSubstr("cannot restore step 'counts'"), HasSubstr("out of range"))));
}

TEST(Checkpoints, ClosedKeysLeaveTheCheckpoint) {
  constexpr int keys = 20'000;
  Job job{{Script<int>{}}};
  for (int key = 0; key < keys; ++key) job.splits[0].add(key, at(1s));
  job.splits[0].advance_watermark(at(10s));
  for (int i = 0; i < 3000; ++i) job.splits[0].add(0, at(1s));
  job.options.batch_size = 1000;

  job.run(keys / 2);
  EXPECT_EQ(inspect_state(job.state()).steps.at(0).keys, keys / 2);
  job.run(keys + 1);
  const StateReport report = inspect_state(job.state());
  EXPECT_FALSE(report.finished);
  EXPECT_EQ(report.steps.at(0).keys, 0U);
  EXPECT_EQ(report.steps.at(0).bytes, 0U);
}

TEST(Checkpoints, EachAddsOnlyTheKeysThatChangedAndStaleRecordsDoNotGather) {
  constexpr int keys = 5000;
  Job job{{Script<int>{}}};
  for (int key = 0; key < keys; ++key) job.splits[0].add(key, at(1s));
  for (int i = 0; i < 20 * keys; ++i) job.splits[0].add(i < 1000 ? i % 10 : i % keys, at(1s));
  job.options.batch_size = 1000;
  const auto bytes_after = [&](std::uint64_t read) {
    job.run(read);
    return inspect_state(job.state()).steps.at(0).bytes;
  };
  const std::uint64_t whole = bytes_after(keys);
  EXPECT_EQ(bytes_after(keys + 1000) - whole, 10 * whole / keys);
  EXPECT_LE(bytes_after(std::uint64_t{20} * keys), 3 * whole);
}

TEST(Redeploys, AChangeOfMeaningIsRefusedWithTheDifference) {
  const auto refuses_change = [](std::string_view words, const std::function<void(Job&)>& change) {
    Job job = three_records();
    job.run(2);
    Job changed = job;
    change(changed);
    auto refusal = refuses<StateMismatch>(words, [&] { changed.run(); });
    job.run();
    EXPECT_THAT(job.counts, ElementsAre(3));
    return refusal;
  };
  EXPECT_TRUE(refuses_change("its window was fixed:10s, and is now session:1m",
                             [](Job& job) { job.windows = sessions(1min); }));
  EXPECT_TRUE(
      refuses_change("its key was the value, and is now another", [](Job& job) { job.key = "another"; }));
  EXPECT_TRUE(refuses_change("its trigger was default", [](Job& job) {
    job.firing = {.trigger = repeat(after_count(2)), .mode = Mode::discarding};
  }));
  EXPECT_TRUE(refuses_change("no longer has it", [](Job& job) { job.name = "renamed"; }));
  EXPECT_TRUE(refuses_change("had not finished script", [](Job& job) { job.splits.emplace_back(); }));
}

TEST(Redeploys, AStepThatIsResetStartsAfreshWhileTheSourceGoesOn) {
  Job job = three_records();
  job.run(2);
  job.windows = sessions(1min);
  job.state().reset_steps = {"count"};
  EXPECT_TRUE(refuses("no step 'count' to reset", [&] { job.run(); }));
  job.state().reset_steps = {"counts"};
  job.run();
  EXPECT_THAT(job.counts, ElementsAre(1));
}

TEST(Redeploys, ResettingTheSourceOfAFinishedJobRunsItAgain) {
  Job job = three_records();
  job.run();
  job.state().reset_steps = {"read"};
  job.run();
  EXPECT_THAT(job.counts, ElementsAre(3, 3));
}

/// Counts the steps of the commit protocol, and fails at one of them.
struct Outside {
  std::vector<std::int64_t> shown;
  int steps_until_failure = 0;

  void step() {
    if (steps_until_failure-- == 0) throw Error("the power went");
  }

  /// Safe to repeat.
  void show(std::string_view prepared) {
    Decoder in{prepared};
    const auto [before, keys] = decode<std::pair<std::size_t, std::vector<std::int64_t>>>(in);
    ASSERT_GE(shown.size(), before);
    if (shown.size() == before) shown.insert(shown.end(), keys.begin(), keys.end());
  }
};

class TwoPhaseSink final : public Sink<Count> {
 public:
  explicit TwoPhaseSink(Outside& outside) : outside_(outside) {}

  void recover(const Recovery& recovery) override {
    if (recovery.prepared && !recovery.committed) outside_.show(*recovery.prepared);
    before_ = outside_.shown.size();
  }

  void write(const Elements<Count>& elements, std::string_view /*encoded*/) override {
    for (std::size_t i = 0; i < elements.size(); ++i) keys_.push_back(elements.value(i).key);
  }

  std::unique_ptr<Transaction> cut(const Checkpoint& /*checkpoint*/) override {
    Encoder out;
    tidemark::encode(std::pair{before_, keys_}, out);
    before_ += std::exchange(keys_, {}).size();
    return std::make_unique<Pending>(outside_, std::string{out.bytes()});
  }

 private:
  struct Pending final : Transaction {
    Pending(Outside& to, std::string bytes) : outside(to), prepared(std::move(bytes)) {}

    std::string prepare() override {
      outside.step();
      return prepared;
    }
    void commit() override {
      outside.step();
      outside.show(prepared);
      outside.step();
    }

    Outside& outside;
    std::string prepared;
  };

  Outside& outside_;
  std::size_t before_ = 0;
  std::vector<std::int64_t> keys_;
};

TEST(TwoPhaseSinks, ShowEachPaneOnceWhicheverStepFails) {
  int failures = 0;
  for (bool failed = true; failed; ++failures) {
    Outside outside{.steps_until_failure = failures};
    Job job{{Script<int>{}}};
    for (int key = 0; key < 4; ++key) job.splits[0].add(key, at(key * 10s)).advance_watermark(at(key * 10s));
    job.sink = [&] { return std::make_unique<TwoPhaseSink>(outside); };
    failed = refuses<Error>("the power went", [&] { job.run(); });
    job.run();
    EXPECT_THAT(outside.shown, ElementsAre(0, 1, 2, 3)) << "failing at step " << failures;
  }
  EXPECT_GT(failures, 24);
}

TEST(TwoPhaseSinks, CanBeRemovedOnlyOnceTheirLastCommitIsSure) {
  Outside outside{.steps_until_failure = 1};
  Job job = three_records();
  const auto sink = [&] { return std::make_unique<TwoPhaseSink>(outside); };
  job.sink = sink;
  EXPECT_THROW(job.run(), Error);
  job.sink = nullptr;
  EXPECT_TRUE(refuses<StateMismatch>("may have output to commit", [&] { job.run(); }));
  job.sink = sink;
  job.run(1);
  job.sink = nullptr;
  job.run();
  EXPECT_THAT(job.counts, ElementsAre(3));
}

TEST(Checkpoints, KeepARememberedValue) {
  const RunOptions options{.state = testing::state_in_memory()};
  std::string restored = "nothing";
  for (const char* expected : {"nothing", "seconds"}) {
    Pipeline pipeline;
    pipeline.remember("unit", [] { return "seconds"; }, [&](std::string_view saved) { restored = saved; });
    pipeline.from_values({1});
    pipeline.run(options);
    EXPECT_EQ(restored, expected);
  }
}

struct Opaque {};

TEST(Checkpoints, AStepWhoseStateHasNoCodecIsRefusedBeforeItRuns) {
  Pipeline pipeline;
  const auto numbers = pipeline.from_values({1});
  static_cast<void>(numbers.map([](int) { return Opaque{}; }).with_view(numbers.combine(sum()).as_view()));
  EXPECT_TRUE(refuses("give its elements and its view a Codec",
                      [&] { pipeline.run({.state = testing::state_in_memory()}); }));
}

}  // namespace
}  // namespace tidemark::engine_test
