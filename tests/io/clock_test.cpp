// Code that waits or rolls by the time is given its clock, so these tests move the time by hand.

#include <chrono>

#include "files/appending_output.hpp"
#include "io/support.hpp"
#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/detail/outage.hpp"

namespace tidemark::io_test {
namespace {

using namespace std::chrono_literals;

struct HandClock final : detail::Clock {
  detail::SteadyTime steady_time() const override { return detail::SteadyTime{elapsed}; }
  Timestamp system_time() const override { return Timestamp{elapsed}; }

  Duration elapsed = 24h;
};

TEST(Deadline, EndsTheAttemptsButAllowsTheFirst) {
  HandClock clock;
  int attempts = 0;
  const auto fail = [&] {
    ++attempts;
    clock.elapsed += 1h;
    return false;
  };
  EXPECT_FALSE(io::detail::keep_trying({clock, 0s}, fail));
  EXPECT_EQ(attempts, 1);
  EXPECT_FALSE(io::detail::keep_trying({clock, 2h}, fail));
  EXPECT_EQ(attempts, 3);
  EXPECT_FALSE(io::detail::Deadline(clock, Duration::max()).has_passed());
}

TEST(Outage, IsTimedFromItsOwnFirstFailure) {
  HandClock clock;
  io::detail::Outage outage("the server", 1h, {}, nullptr, clock);
  outage.wait("refused");
  clock.elapsed += 59min;
  outage.wait("refused");
  outage.end();

  clock.elapsed += 59min;
  outage.wait("refused");
  clock.elapsed += 1h;
  EXPECT_THAT([&] { outage.wait("refused"); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("has been down for 1h")));
}

using RollingByTime = WithFiles;

TEST_F(RollingByTime, AFileEndsWithItsPeriodOnTheClock) {
  HandClock clock;
  clock.elapsed += 30min;
  const auto output = sinks::appending_output(path("out.txt"), {.roll = {.every = 1h}}, {}, true, clock);
  output->write("a\n");
  clock.elapsed += 30min - 1ms;
  output->write("b\n");
  clock.elapsed += 1ms;
  output->write("c\n");
  output->prepare();
  output->commit();

  const Lines files = listing();
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(get(files[0]), "a\nb\n");
  EXPECT_EQ(get(files[1]), "c\n");
}

}  // namespace
}  // namespace tidemark::io_test
