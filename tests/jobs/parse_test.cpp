#include "tidemark/jobs/parse.hpp"

#include <gmock/gmock.h>

#include <random>

#include "jobs/refusal.hpp"

namespace tidemark::jobs {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using tidemark::testing::refusal;

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

TEST(ParseDuration, ReadsUnitsFractionsAndSums) {
  EXPECT_EQ(parse_duration("0"), 0ms);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("5s"), 5s);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.25h"), 75min);
  EXPECT_EQ(parse_duration("0.001s"), 1ms);
  EXPECT_EQ(parse_duration("2d"), 48h);
  EXPECT_EQ(parse_duration("1w"), 168h);
  EXPECT_EQ(parse_duration(to_string(max_duration)), max_duration);
}

TEST(ParseDuration, RefusesWhatItWouldHaveToGuessOrRound) {
  for (const auto& [text, why] : Cases{{"", "not a duration"},
                                       {"5", "its unit"},
                                       {"5 s", "not a duration"},
                                       {"1M", "not a duration"},
                                       {"1.s", "not a duration"},
                                       {"1h30", "not a duration"},
                                       {"-5s", "negative"},
                                       {"0.5ms", "finer than a millisecond"},
                                       {"9223372036854776ms", "too long"},
                                       {"9223372036854775ms1ms", "too long"},
                                       {"99999999999999999999d", "too long"}}) {
    EXPECT_THAT(refusal([&] { return parse_duration(text); }), HasSubstr(why)) << text;
  }
}

TEST(ParseNumbers, KeepToTheirRanges) {
  EXPECT_EQ(parse_integer("12", 1, 12), 12);
  EXPECT_DOUBLE_EQ(parse_share("5%"), 0.05);
  EXPECT_DOUBLE_EQ(parse_share("0.25"), 0.25);
  for (const auto* text : {"0", "13", "", "1.0", "010x"}) {
    EXPECT_THAT(refusal([&] { return parse_integer(text, 1, 12); }), HasSubstr("from 1 to 12")) << text;
  }
  for (const auto* text : {"5", "101%", "-1%", "nan", "%", ""}) {
    EXPECT_THAT(refusal([&] { return parse_share(text); }), HasSubstr("0% to 100%")) << text;
  }
}

TEST(ParseChoice, ListsTheChoices) {
  EXPECT_EQ(parse_mode("retracting"), Mode::retracting);
  EXPECT_EQ(parse_pane_time("earliest"), PaneTime::earliest);
  EXPECT_EQ(parse_empty_pane("non-empty"), EmptyPane::skip);
  EXPECT_EQ(refusal([] { return parse_mode("x"); }),
            "expected discarding, accumulating or retracting, but found `x`");
}

TEST(ParseWindows, GivesTheEnginesWindows) {
  const Calendar vienna{"Europe/Vienna", 6h};
  const auto read = [&](std::string_view text) { return parse_windows(text, vienna)->describe(); };
  EXPECT_EQ(parse_windows("global")->describe(), global_window()->describe());
  EXPECT_EQ(parse_windows("session:30m")->describe(), sessions(30min)->describe());
  EXPECT_EQ(read("fixed:1d"), fixed(24h, 6h)->describe());
  EXPECT_EQ(read("sliding:2d/12h"), sliding(48h, 12h, 6h)->describe());
  EXPECT_EQ(read("days:2"), calendar_days(2, vienna)->describe());
  EXPECT_EQ(read("weeks:2"), calendar_weeks(2, vienna)->describe());
  EXPECT_EQ(read("months:3"), calendar_months(3, vienna)->describe());
  EXPECT_EQ(read("years:1"), calendar_years(1, vienna)->describe());
}

TEST(ParseWindows, RefusesWithAnExample) {
  for (const auto& [text, why] : Cases{{"tumbling:1m", "fixed:1m"},
                                       {"fixed", "fixed:1m"},
                                       {"global:1m", "not a window"},
                                       {"sliding:1h", "sliding:1h/1m"},
                                       {"days:1d", "whole number"}}) {
    EXPECT_THAT(refusal([&] { return parse_windows(text); }), HasSubstr(why)) << text;
  }
  EXPECT_THAT(refusal([] { return parse_windows("session:1m", {.offset = 1s}); }),
              HasSubstr("window-offset"));
}

Trigger random_once(std::mt19937& random, int depth) {
  const auto span = [&] { return Duration{1 + random() % 100'000}; };
  switch (random() % (depth > 0 ? 8 : 6)) {
    case 0: return after_watermark();
    case 1: return never();
    case 2: return after_count(span().count());
    case 3: return after_delay(span());
    case 4: return after_delay(span()).aligned_to(span());
    case 5: return after_delay(0s).aligned_to(1h, span());
    case 6: return after_any({random_once(random, depth - 1), random_once(random, depth - 1)});
    default:
      return after_all({random_once(random, depth - 1), random_once(random, 0), random_once(random, 0)});
  }
}

Trigger random_trigger(std::mt19937& random, int depth) {
  const auto once = [&] { return random_once(random, depth); };
  switch (random() % (depth > 0 ? 8 : 5)) {
    case 0: return {};
    case 1: return once();
    case 2: return after_watermark().early(once());
    case 3: return after_watermark().late(once());
    case 4: return after_watermark().early(once()).late(once());
    case 5: return repeat(random_trigger(random, depth - 1));
    case 6: return random_trigger(random, depth - 1).until(once());
    default: return after_each({random_trigger(random, depth - 1), random_trigger(random, depth - 1)});
  }
}

TEST(ParseTrigger, ReadsWhatTheEnginePrints) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const Trigger trigger = random_trigger(random, 3);
    ASSERT_TRUE(parse_trigger(to_string(trigger)) == trigger) << to_string(trigger);
  }
}

TEST(ParseTrigger, TakesSpacesAndLabelsInAnyOrder) {
  EXPECT_EQ(to_string(parse_trigger(" watermark ( late = count( 1 ) ,early=delay(60s) ) ")),
            "watermark(early=delay(1m), late=count(1))");
  EXPECT_TRUE(parse_trigger("watermark()") == after_watermark());
}

TEST(ParseTrigger, PointsAtTheMistake) {
  for (const auto& [text, why] : Cases{{"", "column 1: expected a trigger"},
                                       {"repeat(count(3)", "column 16: expected `,` or `)`"},
                                       {"repeat(cont(3))", "column 8: `cont` is not a trigger"},
                                       {"repeat(count(0))", "column 14: expected a whole number"},
                                       {"count(3), never", "column 9: expected the end"},
                                       {"count(count(3))", "column 7: expected a number"},
                                       {"any(count(3))", "column 1: any is written like"},
                                       {"never(1)", "column 7"},
                                       {"early=count(1)", "inside watermark"},
                                       {"watermark(count(1))", "column 11: watermark is written like"},
                                       {"watermark(late=never, late=never)", "column 23"},
                                       {"delay(5)", "column 7: `5` is not a duration"},
                                       {"delay(5s, offset=1s)", "needs a period"}}) {
    EXPECT_THAT(refusal([&] { return parse_trigger(text); }), HasSubstr(why)) << text;
  }
}

TEST(ParseTrigger, RefusesEndlessNesting) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "repeat(";
  EXPECT_EQ(refusal([&] { return parse_trigger(text); }), "column 701: triggers nest at most 100 deep");
}

TEST(ParseSize, TakesDecimalAndBinaryUnits) {
  EXPECT_EQ(parse_size("100B"), 100U);
  EXPECT_EQ(parse_size("512MB"), 512'000'000U);
  EXPECT_EQ(parse_size("1.5gb"), 1'500'000'000U);
  EXPECT_EQ(parse_size("64KiB"), 65'536U);
  for (const auto* text : {"", "512", "MB", "0MB", "-1MB", "1.2.3MB", "5 MB", "5M", "99999999999TB"})
    EXPECT_THROW(static_cast<void>(parse_size(text)), InvalidPipeline) << text;
}

}  // namespace
}  // namespace tidemark::jobs
