#include <atomic>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "engine/support.hpp"
#include "tidemark/testing/capture.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using testing::capture;

std::vector<int> up_to(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

ReadOptions<int> own_time() {
  return ReadOptions<int>{}.event_time([](int n) { return Timestamp{Duration{n}}; }).watermark_delay(0s);
}

/// Notes each call that it gets, but only the first `write`.
class WitnessSink final : public Sink<int> {
 public:
  explicit WitnessSink(std::string& calls) : calls_(calls) {}
  void open(const StreamTraits& /*traits*/) override { calls_ += "open"; }
  void write(const Elements<int>& /*elements*/, std::string_view /*encoded*/) override {
    if (!calls_.ends_with("write")) calls_ += " write";
  }
  void prepare() override { calls_ += " prepare"; }
  void commit() override { calls_ += " commit"; }

 private:
  std::string& calls_;
};

TEST(Runtime, ASlowSinkBoundsWhatIsRead) {
  std::atomic<int> decoded = 0;
  int furthest_ahead = 0;
  Pipeline pipeline;
  pipeline.from_values(up_to(20'000), ReadOptions<int>{}.screen([&](int&) { return ++decoded > 0; }))
      .for_each([&](int n) {
        std::this_thread::yield();
        furthest_ahead = std::max(furthest_ahead, decoded - n);
      });
  pipeline.run({.threads = 2, .batch_size = 100});
  EXPECT_EQ(decoded, 20'000);
  EXPECT_LE(furthest_ahead, 1200);
}

class ThreadSink final : public Sink<int> {
 public:
  ThreadSink(bool is_prompt, std::set<std::thread::id>& writers) : is_prompt_(is_prompt), writers_(writers) {}
  [[nodiscard]] bool writes_promptly() const override { return is_prompt_; }
  void write(const Elements<int>& /*elements*/, std::string_view /*encoded*/) override {
    writers_.insert(std::this_thread::get_id());
  }

 private:
  bool is_prompt_;
  std::set<std::thread::id>& writers_;
};

TEST(Runtime, OnlyASinkThatWritesPromptlyTakesUpAWorker) {
  for (const bool is_prompt : {false, true}) {
    std::set<std::thread::id> writers;
    Pipeline pipeline;
    pipeline.from_values(up_to(1000)).write(std::make_unique<ThreadSink>(is_prompt, writers));
    pipeline.run({.threads = 1, .batch_size = 100});
    EXPECT_EQ(writers.size(), 1U);
    EXPECT_EQ(writers.contains(std::this_thread::get_id()), is_prompt);
  }
}

TEST(Runtime, AFailureNamesItsStepAndRecordAndCommitsNothing) {
  std::string calls;
  Pipeline pipeline;
  pipeline.from_values(up_to(5000))
      .map([](int n) { return n < 3210 ? n : throw std::range_error("too big"); })
      .named("check")
      .write(std::make_unique<WitnessSink>(calls));
  try {
    pipeline.run({.threads = 3, .batch_size = 100});
    FAIL();
  } catch (const StepFailed& failure) {
    EXPECT_EQ(failure.step(), "check");
    EXPECT_STREQ(failure.what(), "values, item 3211: step 'check' failed: too big");
    EXPECT_THROW(std::rethrow_if_nested(failure), std::range_error);
  }
  EXPECT_TRUE(calls == "open" || calls == "open write") << calls;
}

TEST(Runtime, TheEarliestOfSeveralShardsFailuresIsReported) {
  for (const std::size_t threads : {1, 2, 5}) {
    Pipeline pipeline;
    std::ignore = pipeline.from_values(up_to(500)).key_by([](int n) { return n % 100; }).combine(sum([](int) {
      return std::numeric_limits<std::int64_t>::max();
    }));
    EXPECT_TRUE(refuses<StepFailed>("item 101: step 'combine' failed: the sum overflows",
                                    [&] { pipeline.run({.threads = threads}); }));
  }
}

TEST(Runtime, SinksPrepareThenCommitUnlessTheCallerObjects) {
  for (const bool objects : {false, true}) {
    std::string calls;
    Pipeline pipeline;
    pipeline.from_values({1}).write(std::make_unique<WitnessSink>(calls));
    const auto check = [&](const RunSummary&) { objects ? throw Error("no") : void(); };
    EXPECT_EQ(refuses<Error>("no", [&] { pipeline.run({.before_commit = check}); }), objects);
    EXPECT_EQ(calls, objects ? "open write" : "open write prepare commit");
    EXPECT_TRUE(refuses("runs only once", [&] { pipeline.run(); }));
  }
}

TEST(Runtime, ABadRecordStopsTheRunUnlessItHasAStream) {
  const auto options = own_time().screen([](int& n) { return n == 2 ? throw BadInput("two") : n != 3; });
  Pipeline stopping;
  const auto before = capture(stopping.from_values(up_to(5), options));
  EXPECT_TRUE(refuses<BadInput>("values, item 3: two", [&] { stopping.run(); }));
  EXPECT_EQ(before->size(), 2U);

  Pipeline skipping;
  const auto input = skipping.from_values(up_to(5), options);
  input.for_each([](int) {});
  const auto bad = capture(input.bad());
  const RunSummary summary = skipping.run();
  EXPECT_EQ(std::tuple(summary.read, summary.accepted, summary.filtered, summary.bad),
            std::tuple(5U, 3U, 1U, 1U));
  EXPECT_EQ(to_string(bad->at(0).value.place), "values, item 3");
}

TEST(Runtime, DrainClosesWindowsAndStopDoesNot) {
  for (const bool drains : {true, false}) {
    Pipeline pipeline;
    const auto numbers = pipeline.from_values(up_to(100'000), own_time());
    numbers.for_each([&](int) { drains ? pipeline.drain() : pipeline.stop(); });
    const auto panes = capture(numbers.window(fixed(1h)).combine(count()));
    const RunSummary summary = pipeline.run({.threads = 2, .batch_size = 10});
    EXPECT_TRUE(summary.interrupted);
    EXPECT_LT(summary.read, 1000U);
    ASSERT_EQ(panes->size(), drains ? 1U : 0U);
    EXPECT_TRUE(!drains || std::cmp_equal(panes->front().value, summary.read));
  }
}

TEST(Runtime, TheEndOfInputClosesManyWindowsInOrder) {
  Pipeline pipeline;
  const auto panes = capture(pipeline.from_values(up_to(3000), own_time().watermark_delay(1h))
                                 .key_by([](int n) { return n % 7; })
                                 .window(sliding(14ms, 2ms))
                                 .combine(count()));
  pipeline.run({.threads = 3});
  EXPECT_GT(panes->size(), 10'000U);
  EXPECT_TRUE(std::ranges::is_sorted(
      *panes, {}, [](const auto& pane) { return std::pair{pane.stamp.window, pane.value.key}; }));
  std::int64_t total = 0;
  for (const auto& pane : *panes) total += pane.value.value;
  EXPECT_EQ(total, 7 * 3000);
}

TEST(Runtime, OneKeyHoldsThousandsOfWindowsThatAreFilledInAnyOrder) {
  // Runs of nine times, of which only the middle one joins the two halves into a session.
  std::vector<int> times;
  for (const int run : up_to(2000)) {
    for (const int offset : {0, 1, 2, 3, 6, 9, 10, 11, 12}) times.push_back(20 * run + offset);
  }
  std::ranges::shuffle(times, std::mt19937{1});
  for (const auto& [windows, length] : {std::pair{sessions(4ms), 16ms}, {fixed(20ms), 20ms}}) {
    Pipeline pipeline;
    const auto panes =
        capture(pipeline.from_values(times, own_time().watermark_delay(1h)).window(windows).combine(count()));
    pipeline.run();
    ASSERT_EQ(panes->size(), 2000U);
    for (Timestamp start; const auto& pane : *panes) {
      ASSERT_EQ(std::pair(pane.stamp.window, pane.value),
                std::pair(Window{start, start + length}, std::int64_t{9}));
      start += 20ms;
    }
  }
}

TEST(Runtime, DropsComeWithTheirPlaceAndTheRecordThatCausedThem) {
  Pipeline pipeline;
  const auto late = capture(
      pipeline.from_values({1, 2, 9000, 3, 9001}, own_time()).window(fixed(10ms)).combine(count()).late());
  const RunSummary summary = pipeline.run();
  EXPECT_EQ(late->at(0).value, (Late<int>{3, Timestamp{3ms}, Timestamp{9s}, {"values", "item", 4}}));
  EXPECT_EQ(summary.largest_leap, (WatermarkLeap{{"values", "item", 3}, Timestamp{2ms}, Timestamp{9s}}));
  EXPECT_EQ(std::tuple(summary.accepted, summary.late), std::tuple(4U, 1U));
}

}  // namespace
}  // namespace tidemark::engine_test
