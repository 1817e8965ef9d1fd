#include <gtest/gtest.h>

#include <algorithm>

#include "tidemark/testing/script.hpp"
#include "tidemark/testing/state.hpp"
#include "tidemark/tidemark.hpp"
#include "tidemark/trace.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;

constexpr int storm_size = 6000;
constexpr std::size_t small_batch = 20;

/// What a sink was given, and the most that it was given at once.
struct Deliveries {
  std::vector<std::tuple<int, std::int64_t, Timestamp>> results;
  std::size_t largest = 0;
  std::vector<
      std::tuple<std::string, TraceEvent::Kind, TraceEvent::Cause, std::uint64_t, Timestamp, Timestamp>>
      story;
};

using Result = Keyed<int, std::int64_t>;

class DeliverySink final : public Sink<Result> {
 public:
  explicit DeliverySink(Deliveries& deliveries) : deliveries_(deliveries) {}

  void write(const Elements<Result>& elements, std::string_view /*encoded*/) override {
    deliveries_.largest = std::max(deliveries_.largest, elements.size());
    for (std::size_t i = 0; i < elements.size(); ++i)
      deliveries_.results.emplace_back(elements.value(i).key, elements.value(i).value,
                                       elements.stamp(i).time);
  }

 private:
  Deliveries& deliveries_;
};

/// Two leaps of the watermark, each of which passes every key, and elements after each.
testing::Script<int> two_leaps() {
  testing::Script<int> script;
  for (const Duration start : {0s, 100s}) {
    for (int i = 0; i < storm_size; ++i) script.add(i * 7 % storm_size, testing::at(start + Duration{i % 3}));
    script.advance_watermark(testing::at(start + 99s));
  }
  script.add(1, testing::at(200s));
  return script;
}

/// The same for the clock.
testing::Script<int> two_leaps_of_the_clock() {
  testing::Script<int> script;
  for (const Duration start : {0s, 100s}) {
    for (int i = 0; i < storm_size; ++i) script.add(i * 7 % storm_size, testing::at(Duration{i % 3}));
    script.advance_clock(testing::at(start + 99s));
  }
  script.add(1, testing::at(0s));
  return script;
}

template <class Steps>
void expect_a_few_at_a_time(const Steps& steps, const testing::Script<int>& script = two_leaps()) {
  const auto run = [&](RunOptions options) {
    Deliveries deliveries;
    Pipeline pipeline;
    steps(pipeline.read(script.source()).key_by(std::identity{}))
        .write(std::make_unique<DeliverySink>(deliveries));
    options.trace = trace_key(storm_size / 2, [&](const TraceEvent& event) {
      deliveries.story.emplace_back(event.step, event.kind, event.cause, event.sequence, event.watermark,
                                    event.clock);
    });
    pipeline.run(options);
    return deliveries;
  };
  const Deliveries at_once = run({.threads = 1, .batch_size = std::size_t{4} * storm_size});
  ASSERT_GE(at_once.largest, std::size_t{storm_size});
  ASSERT_FALSE(at_once.story.empty());
  for (const std::optional<std::size_t> memory : {std::optional<std::size_t>{}, {20'000}}) {
    for (const std::size_t threads : {1, 3}) {
      RunOptions options{.threads = threads, .batch_size = small_batch};
      options.memory = memory;
      const Deliveries spread = run(options);
      EXPECT_LE(spread.largest, small_batch) << threads << " threads, memory " << memory.value_or(0);
      EXPECT_TRUE(spread.results == at_once.results) << threads << " threads, memory " << memory.value_or(0);
      EXPECT_TRUE(spread.story == at_once.story) << threads << " threads, memory " << memory.value_or(0);
    }
  }
}

TEST(TimerStorms, OfFixedWindowsCloseAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) { return keyed.window(fixed(10s)).combine(count()); });
}

TEST(TimerStorms, OfSlidingWindowsCloseAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) { return keyed.window(sliding(10s, 5s)).combine(count()); });
}

TEST(TimerStorms, OfSessionsCloseAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) { return keyed.window(sessions(10s)).combine(count()); });
}

TEST(TimerStorms, OfAJoinsUnmatchedElementsLeaveAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) {
    return keyed.left_join(keyed, {5s, 10s}).map([](const auto& match) {
      return Result{match.key, match.value.left};
    });
  });
}

TEST(TimerStorms, ThatTheClockFiresLeaveAFewAtATime) {
  expect_a_few_at_a_time(
      [](const auto& keyed) {
        return keyed
            .window(fixed(10s), {.trigger = repeat(after_delay(30s)),
                                 .mode = Mode::accumulating,
                                 .empty_on_time = EmptyPane::skip})
            .combine(count());
      },
      two_leaps_of_the_clock());
}

TEST(TimerStorms, PassTwoStagesAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) {
    return keyed.window(sliding(10s, 5s))
        .combine(count())
        .key_by(&Result::key)
        .window(fixed(10s))
        .combine(count());
  });
}

TEST(TimerStorms, LeaveAUnionThatNamesItsLaterStageFirstAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) {
    const auto earlier = keyed.window(fixed(10s)).combine(count());
    const auto later = keyed.window(fixed(10s)).combine(sum([](int key) { return std::int64_t{key}; }));
    return flatten(later, earlier);
  });
}

TEST(TimerStorms, SeeTheirViewAFewAtATime) {
  expect_a_few_at_a_time([](const auto& keyed) {
    const auto counts = keyed.window(fixed(10s)).combine(count());
    const auto total = keyed.window(fixed(10s)).combine(count()).combine(sum(&Result::value)).as_view();
    return counts.map(total, [](const Result& result, std::int64_t all) { return Result{result.key, all}; });
  });
}

/// The second of two stages is reset with the source, and has had as many elements as before in mid-storm.
std::uint64_t late_after_a_reset(std::size_t batch_size) {
  RunOptions options{.threads = 2, .batch_size = 100, .state = testing::state_in_memory()};
  const auto run = [&options](int keys, std::optional<std::uint64_t> stop_at) {
    testing::Script<int> script;
    for (int window = 0; window < 6; ++window) {
      script.advance_watermark(testing::at(window * 10s));
      for (int key = 0; key < keys; ++key) script.add(key, testing::at(window * 10s));
    }
    Pipeline pipeline;
    pipeline.read(script.source())
        .named("read")
        .key_by(std::identity{})
        .window(fixed(10s))
        .combine(count())
        .window(fixed(10s))
        .combine(count())
        .named("totals")
        .for_each([](const auto& /*total*/) {});
    RunOptions all = options;
    all.on_checkpoint = [&](const Checkpoint& /*checkpoint*/) {
      if (stop_at && pipeline.progress().read >= *stop_at) pipeline.stop();
    };
    return pipeline.run(all).all_late();
  };
  run(500, 2200);
  options.batch_size = batch_size;
  if (options.state) options.state->reset_steps = {"read", "totals"};
  return run(777, std::nullopt);
}

TEST(TimerStorms, DoNotChangeWhatIsLateForAStageThatCatchesUp) {
  const std::uint64_t late = late_after_a_reset(4096);
  EXPECT_GT(late, 0U);
  EXPECT_EQ(late_after_a_reset(small_batch), late);
}

}  // namespace
}  // namespace tidemark::engine_test
