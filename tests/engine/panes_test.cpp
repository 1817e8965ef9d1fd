#include "engine/support.hpp"
#include "tidemark/testing/matchers.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using namespace tidemark::testing;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Not;

using Sums = std::vector<Captured<std::int64_t>>;

Sums sums(const Script<int>& script, const Windows& windows, const Firing& firing) {
  Pipeline pipeline;
  const auto panes = capture(pipeline.read(script.source()).window(windows, firing).combine(sum()));
  pipeline.run();
  return *panes;
}

::testing::Matcher<Captured<std::int64_t>> IsSum(std::int64_t total, Timing timing, std::uint64_t step) {
  return AllOf(HasValue(total), HasTiming(timing), AtStep(step));
}

TEST(Panes, AWindowFiresAtItsEndAndTakesLateDataUntilItExpires) {
  Script<int> script;
  script.add(1, at(3ms)).advance_watermark(at(9ms)).advance_watermark(at(10ms));
  script.advance_watermark(at(14ms)).add(2, at(4ms)).advance_watermark(at(15ms)).add(4, at(4ms));
  EXPECT_THAT(sums(script, fixed(10ms), {.allowed_lateness = 5ms, .mode = Mode::accumulating}),
              ElementsAre(AllOf(IsSum(1, Timing::on_time, 2), HasTime(at(9ms)), Not(IsLastPane())),
                          AllOf(HasValue(3), IsLate(), AtStep(4), HasPaneIndex(1))));
}

TEST(Panes, ABundleGivesOnePane) {
  Script<int> script;
  script.add_bundle({{1, at(1ms)}, {2, at(2ms)}, {4, at(3ms)}}).advance_watermark(at(10ms));
  EXPECT_THAT(sums(script, fixed(10ms), {.trigger = repeat(after_count(2)), .mode = Mode::discarding}),
              ElementsAre(AllOf(HasValue(7), IsEarly()), AllOf(HasValue(0), IsOnTime(), IsLastPane())));
}

TEST(Panes, ALateElementThatBridgesSessionsRetractsBoth) {
  Script<int> script;
  script.add(1, at(0ms)).add(2, at(15ms)).advance_watermark(at(30ms)).add(4, at(8ms));
  EXPECT_THAT(
      sums(script, sessions(10ms), {.allowed_lateness = 100ms, .mode = Mode::retracting}),
      ElementsAre(IsSum(1, Timing::on_time, 2), IsSum(2, Timing::on_time, 2),
                  AllOf(IsRetraction(), InWindow(0ms, 10ms)), AllOf(IsRetraction(), InWindow(15ms, 25ms)),
                  AllOf(IsSum(7, Timing::late, 3), InWindow(0ms, 25ms), HasPaneIndex(0))));
}

TEST(Panes, ASessionsGapCanComeFromTheElement) {
  Script<int> script;
  script.add(10, at(0ms)).add(1, at(9ms)).add(2, at(10ms));
  Pipeline pipeline;
  const auto panes = capture(
      pipeline.read(script.source()).window(sessions([](int gap) { return Duration{gap}; })).combine(sum()));
  pipeline.run();
  EXPECT_THAT(*panes, ElementsAre(InWindow(0ms, 10ms), InWindow(10ms, 12ms)));
}

/// Two overlapping windows for each element, which merge.
class Halo final : public WindowFunction {
 public:
  explicit Halo(Duration reach) : reach_(reach) {}
  void assign(Timestamp time, std::vector<Window>& windows) const override {
    windows.emplace_back(time - reach_, time + 1ms);
    windows.emplace_back(time, time + reach_);
  }
  [[nodiscard]] bool merges() const override { return true; }
  [[nodiscard]] std::string describe() const override { return "halo"; }

 private:
  Duration reach_;
};

TEST(Panes, AnElementCountsOnceInAWindowOfTheUsersOwn) {
  Script<int> script;
  script.add(1, at(10ms)).add(2, at(18ms));
  EXPECT_THAT(sums(script, std::make_shared<Halo>(5ms), {}),
              ElementsAre(AllOf(HasValue(3), InWindow(5ms, 23ms))));
  EXPECT_TRUE(
      refuses<StepFailed>("halo put an element", [&] { sums(script, std::make_shared<Halo>(0ms), {}); }));
}

TEST(Panes, AnUnfiredPaneHoldsTheNextStage) {
  Script<int> script;
  script.add(1, at(3ms)).advance_watermark(at(50ms)).advance_clock(at(11ms));
  Pipeline pipeline;
  const auto panes = capture(
      pipeline.read(script.source())
          .window(fixed(10ms),
                  {.trigger = repeat(after_delay(10ms)), .allowed_lateness = 1s, .mode = Mode::discarding})
          .combine(sum())
          .window(fixed(20ms), {.trigger = Trigger{}})
          .combine(sum()));
  pipeline.run();
  EXPECT_THAT(*panes, ElementsAre(IsSum(1, Timing::on_time, 2)));
}

TEST(Panes, ACombinerThatCannotRetractKeepsItsElements) {
  Script<int> script;
  script.add(9, at(0ms)).advance_watermark(at(10ms)).add(-8, at(1ms));
  Pipeline pipeline;
  const auto panes = capture(pipeline.read(script.source())
                                 .window(fixed(10ms), {.allowed_lateness = 1s, .mode = Mode::retracting})
                                 .combine(sum())
                                 .window(global_window())
                                 .combine(max()));
  pipeline.run();
  ASSERT_EQ(panes->size(), 1U);
  EXPECT_EQ(panes->front().value, 1);
}

TEST(Panes, WhatWouldLoseDataIsRefusedWithTheRemedy) {
  const auto with = [](const Firing& firing) { return [firing] { sums({}, fixed(1s), firing); }; };
  EXPECT_TRUE(refuses("use repeat(count(2))", with({.trigger = after_count(2), .mode = Mode::discarding})));
  EXPECT_TRUE(
      refuses("use watermark(late=count(1))",
              with({.trigger = after_watermark(), .allowed_lateness = 1s, .mode = Mode::discarding})));
  EXPECT_TRUE(refuses("state the mode", with({.allowed_lateness = 1s})));
  EXPECT_TRUE(refuses("0s or more", with({.allowed_lateness = -1s})));
}

TEST(Panes, RetractionsGoOnlyWhereTheyCanBeApplied) {
  Pipeline pipeline;
  const auto panes =
      pipeline.read(Script<int>{}.source()).window(fixed(1s), {.mode = Mode::retracting}).combine(sum());
  EXPECT_TRUE(
      refuses("in sessions cannot take", [&] { std::ignore = panes.window(sessions(1s)).combine(sum()); }));
  EXPECT_TRUE(refuses("discarding mode cannot",
                      [&] { std::ignore = panes.with_firing({.mode = Mode::discarding}).combine(sum()); }));
  EXPECT_TRUE(
      refuses("deduplicate() cannot", [&] { std::ignore = panes.key_by(std::identity{}).deduplicate(1s); }));
}

}  // namespace
}  // namespace tidemark::engine_test
