#include "tidemark/windows.hpp"

#include "engine/support.hpp"

namespace tidemark::engine_test {
namespace {

using namespace std::chrono_literals;
using namespace std::chrono;

std::vector<Window> windows_of(const Windows& kind, Timestamp time) {
  std::vector<Window> windows;
  kind->assign(time, windows);
  return windows;
}

std::vector<Window> spans(std::initializer_list<std::pair<int, int>> bounds) {
  std::vector<Window> windows;
  for (const auto& [start, end] : bounds)
    windows.emplace_back(Timestamp{Duration{start}}, Timestamp{Duration{end}});
  return windows;
}

std::string calendar_window(const Windows& kind, Timestamp time) {
  return to_string(windows_of(kind, time).at(0));
}

TEST(Windows, FixedOnesIncludeTheirStartAndNotTheirEnd) {
  EXPECT_EQ(windows_of(fixed(10ms), Timestamp{9ms}), spans({{0, 10}}));
  EXPECT_EQ(windows_of(fixed(10ms), Timestamp{10ms}), spans({{10, 20}}));
  EXPECT_EQ(windows_of(fixed(10ms, 3ms), Timestamp{2ms}), spans({{-7, 3}}));
}

TEST(Windows, TimesBefore1970RoundDown) {
  EXPECT_EQ(windows_of(fixed(10ms), Timestamp{-15ms}), spans({{-20, -10}}));
  EXPECT_EQ(windows_of(sliding(10ms, 5ms), Timestamp{-13ms}), spans({{-20, -10}, {-15, -5}}));
}

TEST(Windows, SlidingOnesMayLeaveGaps) {
  EXPECT_EQ(windows_of(sliding(2ms, 10ms), Timestamp{11ms}), spans({{10, 12}}));
  EXPECT_EQ(windows_of(sliding(2ms, 10ms), Timestamp{12ms}), spans({}));
}

TEST(Windows, NonsenseIsRefusedWithARemedy) {
  EXPECT_TRUE(refuses("give a positive length", [] { std::ignore = fixed(0s); }));
  EXPECT_TRUE(refuses("gap is -1s", [] { std::ignore = sessions(-1s); }));
  EXPECT_TRUE(refuses("not including, 1m", [] { std::ignore = fixed(1min, 1min); }));
  EXPECT_TRUE(refuses("86400000 windows", [] { std::ignore = sliding(24h, 1ms); }));
  EXPECT_TRUE(
      refuses("no time zone 'Mars/Olympus'", [] { std::ignore = calendar_days(1, {"Mars/Olympus"}); }));
  EXPECT_TRUE(refuses("no time zone", [] { std::ignore = calendar_days(1, {"localtime"}); }));
  EXPECT_TRUE(refuses("0 months", [] { std::ignore = calendar_months(0); }));
}

TEST(CalendarWindows, ADayFollowsTheWallClock) {
  const Windows vienna = calendar_days(1, {"Europe/Vienna"});
  EXPECT_EQ(calendar_window(vienna, sys_days{2021y / 3 / 28} + 12h),
            "[2021-03-27T23:00:00.000Z, 2021-03-28T22:00:00.000Z)");
  EXPECT_EQ(calendar_window(vienna, sys_days{2021y / 10 / 31} + 12h),
            "[2021-10-30T22:00:00.000Z, 2021-10-31T23:00:00.000Z)");
}

TEST(CalendarWindows, WeeksStartOnMondayAndQuartersInJanuary) {
  EXPECT_EQ(calendar_window(calendar_weeks(1), sys_days{2024y / 3 / 3}),
            "[2024-02-26T00:00:00.000Z, 2024-03-04T00:00:00.000Z)");
  EXPECT_EQ(calendar_window(calendar_months(3), sys_days{1969y / 5 / 31}),
            "[1969-04-01T00:00:00.000Z, 1969-07-01T00:00:00.000Z)");
  EXPECT_EQ(calendar_window(calendar_years(1, {.offset = 6h}), sys_days{2024y / 1 / 1}),
            "[2023-01-01T06:00:00.000Z, 2024-01-01T06:00:00.000Z)");
}

TEST(CalendarWindows, TileTimeWhereMidnightOrAWholeDayIsSkipped) {
  for (const char* zone : {"America/Sao_Paulo", "Pacific/Apia", "America/Havana"}) {
    const Windows kind = calendar_days(1, {zone, 30min});
    Window previous = windows_of(kind, sys_days{2011y / 1 / 1}).at(0);
    while (previous.end < sys_days{2012y / 3 / 1}) {
      const Window next = windows_of(kind, previous.end).at(0);
      ASSERT_EQ(next.start, previous.end) << zone;
      ASSERT_EQ(windows_of(kind, next.last()).at(0), next) << zone;
      previous = next;
    }
  }
}

TEST(Triggers, ContinuationsPassPanesOnWithoutWaitingAgain) {
  EXPECT_EQ(to_string(after_watermark().early(after_delay(1min)).late(after_count(5)).continuation()),
            "watermark(early=delay(0s), late=count(1))");
  EXPECT_EQ(to_string(after_each({after_count(3), repeat(after_watermark())}).continuation()),
            "repeat(any(count(1), repeat(watermark)))");
  EXPECT_EQ(to_string(repeat(after_count(2)).until(never()).continuation()),
            "repeat(until(repeat(count(1)), never))");
}

TEST(Triggers, AnAlignedDeadlineIsATrueCeiling) {
  const Trigger trigger = after_delay(2ms).aligned_to(10ms, 7ms);
  EXPECT_EQ(trigger.deadline(Timestamp{0ms}), Timestamp{7ms});
  EXPECT_EQ(trigger.deadline(Timestamp{5ms}), Timestamp{7ms});
  EXPECT_EQ(trigger.deadline(Timestamp{6ms}), Timestamp{17ms});
}

TEST(Triggers, NonsenseIsRefusedWithARemedy) {
  EXPECT_TRUE(refuses("1 or more", [] { std::ignore = after_count(0); }));
  EXPECT_TRUE(refuses("0s or more", [] { std::ignore = after_delay(-1s); }));
  EXPECT_TRUE(refuses("two or more", [] { std::ignore = after_any({never()}); }));
  EXPECT_TRUE(refuses("applies to after_watermark()", [] { std::ignore = after_count(1).early(never()); }));
}

}  // namespace
}  // namespace tidemark::engine_test
