#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "cli/fixture.hpp"
#include "ticks.hpp"

namespace tidemark::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Ticks are due at 0.5 ms, 1.5 ms and so on.
latency::Ticks ticks_for(std::chrono::nanoseconds length) {
  latency::Ticks ticks(length);
  ticks.note({});
  return ticks;
}

TEST(BareTimerTicks, APauseCountsForEveryTickThatItCovers) {
  latency::Ticks ticks = ticks_for(1s);
  // A thread that was running is charged for the pause, but the timer was not queued behind it.
  ticks.note({.time = 3ms, .used = 3ms});
  EXPECT_THAT(ticks.lateness(), ElementsAre(FloatEq(2.5e-3F), FloatEq(1.5e-3F), FloatEq(0.5e-3F)));
  EXPECT_EQ(ticks.next_due(), 3500us);
  EXPECT_TRUE(ticks.disturbed());
}

TEST(BareTimerTicks, AWaitBehindTheJobIsNotTheMachines) {
  latency::Ticks ticks = ticks_for(1s);
  ticks.note({.time = 8600us, .queued = 8ms, .used = 17ms});
  ticks.note({.time = 9700us, .queued = 8ms, .used = 19ms});
  EXPECT_THAT(ticks.lateness(), ElementsAre(FloatEq(1e-4F), FloatEq(2e-4F)));
  EXPECT_FALSE(ticks.disturbed());
}

TEST(BareTimerTicks, AWaitBehindAnotherProcessIsTheMachines) {
  latency::Ticks ticks = ticks_for(1s);
  ticks.note({.time = 2600us, .queued = 2100us, .used = 200us});
  EXPECT_THAT(ticks.lateness(), ElementsAre(FloatEq(1.9e-3F), FloatEq(0.9e-3F)));
  EXPECT_TRUE(ticks.disturbed());
}

TEST(BareTimerTicks, ThoseBeforeTheFirstWakingAreNotJudged) {
  latency::Ticks ticks(1s);
  ticks.note({.time = 5ms});
  EXPECT_THAT(ticks.lateness(), IsEmpty());
  EXPECT_EQ(ticks.next_due(), 5500us);
  EXPECT_FALSE(ticks.disturbed());
}

TEST(BareTimerTicks, OneInAThousandMayBeLate) {
  for (const int late : {2, 3}) {
    latency::Ticks ticks = ticks_for(2s);
    for (int waking = 0; const auto due = ticks.next_due(); ++waking)
      ticks.note({.time = *due + (waking < late ? 1200us : 50us)});
    EXPECT_EQ(ticks.lateness().size(), 2000U);
    EXPECT_EQ(ticks.disturbed(), late == 3);
  }
}

TEST(BareTimerTicks, EndWithTheRunAndAreBoundedInNumber) {
  EXPECT_EQ(ticks_for(-1s).next_due(), std::nullopt);
  latency::Ticks ticks = ticks_for(24h);
  ticks.note({.time = 48h});
  EXPECT_EQ(ticks.lateness().size(), 1'000'000U);
  EXPECT_EQ(ticks.next_due(), std::nullopt);
}

class BenchFloor : public ProgramTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "this kernel gives no floor";
  }
};

TEST_F(BenchFloor, APauseOfTheWholeProgramFlagsTheRunInEveryReport) {
  // Its records go to a pipe, so the first shows that the timed run has begun.
  Process bench(*this,
                "bench --rate 200 --duration 2s --speed 1 --no-probes --real-outputs --json out.json --html "
                "out.html");
  for (int record = 0; record < 20; ++record) ASSERT_THAT(bench.read_line(), HasSubstr("userId"));
  bench.signal(SIGSTOP);
  std::this_thread::sleep_for(200ms);
  bench.signal(SIGCONT);
  const Outcome outcome = bench.finish();
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  for (const std::string& report : {outcome.out, read("out.html")}) {
    EXPECT_THAT(report, HasSubstr("floor (a bare timer)"));
    EXPECT_THAT(report, HasSubstr("The machine DISTURBED this run"));
  }
  EXPECT_THAT(read("out.json"), HasSubstr(R"("floor":{"count":)"));
  EXPECT_THAT(read("out.json"), HasSubstr(R"("disturbed":true)"));
}

TEST_F(BenchFloor, ARunWithoutResultsStillSaysSo) {
  const Outcome outcome =
      run("bench --window fixed:1d --agg count() --rate 1k --duration 50ms --speed 1 --no-probes");
  EXPECT_THAT(outcome.out, HasSubstr("No result came"));
}

TEST_F(BenchFloor, ARunTooShortForATickHasNone) {
  write("in.csv", "t\n1\n2\n");
  const Lines json = output_of("bench --input in.csv --speed 10000 --no-probes --json -" + by_seconds);
  EXPECT_THAT(json, ElementsAre(HasSubstr(R"("floor":null,"disturbed":false)")));
}

}  // namespace
}  // namespace tidemark::testing
