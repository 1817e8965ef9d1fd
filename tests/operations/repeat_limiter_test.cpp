#include "tidemark/driver/repeat_limiter.hpp"

#include <gmock/gmock.h>

#include <string>

namespace tidemark::driver {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

class Repeats : public ::testing::Test {
 protected:
  /// How many it lets through of the messages with the numbers from 0 between `before` and `after`.
  int admitted(int count, const std::string& before, const std::string& after = "") {
    int shown = 0;
    for (int i = 0; i < count; ++i)
      shown += limiter.admit(std::string(before).append(std::to_string(i)).append(after), start) ? 1 : 0;
    return shown;
  }

  RepeatLimiter limiter;
  detail::SteadyTime start;
};

TEST_F(Repeats, AreCountedUntilTheirMinuteIsOver) {
  EXPECT_EQ(admitted(25, "no answer after ", "ms"), 10);
  EXPECT_TRUE(limiter.admit("another trouble", start + 30s));
  EXPECT_THAT(limiter.expire(start + 59s), IsEmpty());
  EXPECT_THAT(limiter.expire(start + 60s),
              ElementsAre(FieldsAre(15U, "no answer after 24ms", Notice::Level::warning)));
  EXPECT_TRUE(limiter.admit("no answer after 1ms", start + 60s));
  EXPECT_THAT(limiter.expire(start + 1h), IsEmpty());
}

TEST_F(Repeats, OfOneFileHideNoneOfAnother) { EXPECT_EQ(admitted(25, "app", ".log was truncated"), 25); }

TEST_F(Repeats, OfEndlessKindsTakeBoundedMemoryAndAreStillCounted) {
  EXPECT_EQ(admitted(5000, "file"), 1010);
  EXPECT_THAT(limiter.expire(start + 1min),
              ElementsAre(FieldsAre(3990U, "file4999", Notice::Level::warning)));
}

TEST_F(Repeats, WhatIsLeftOutKeepsItsLevel) {
  for (std::uint64_t i = 0; i <= RepeatLimiter::most_of_a_kind; ++i)
    EXPECT_EQ(limiter.admit(Notice::info("it answers"), start), i < RepeatLimiter::most_of_a_kind);
  EXPECT_THAT(limiter.expire(start + 1min), ElementsAre(FieldsAre(1U, "it answers", Notice::Level::info)));
}

}  // namespace
}  // namespace tidemark::driver
