#include "monitoring/monitor.hpp"

#include <gtest/gtest.h>

namespace tidemark::detail {
namespace {

using namespace std::chrono_literals;

/// A clock that moves only when it is told to.
struct ManualClock final : Clock {
  [[nodiscard]] SteadyTime steady_time() const override { return SteadyTime{elapsed}; }
  [[nodiscard]] Timestamp system_time() const override { return Timestamp{24h + elapsed}; }

  Duration elapsed{};
};

class MonitorOfARun : public ::testing::Test {
 protected:
  MonitorOfARun() { monitor_.begin(graph_, plan_, options_); }

  [[nodiscard]] LiveStatus after_waiting(Duration wait) {
    clock_.elapsed += wait;
    return monitor_.status({});
  }

  ManualClock clock_;
  Graph graph_;
  TaskPlan plan_;
  RunOptions options_{.state = StateOptions{}};
  Monitor monitor_{clock_};
};

TEST_F(MonitorOfARun, CountsACheckpointsAgeFromTheStartUntilThereIsOne) {
  const auto age_after = [this](Duration wait) {
    return after_waiting(wait).checkpoint.value_or(CheckpointStatus{}).age;
  };
  EXPECT_EQ(age_after(5s), 5s);
  monitor_.note_checkpoint(1);
  EXPECT_EQ(age_after(2s), 2s);
}

TEST_F(MonitorOfARun, ShowsBackPressureWhileItLasts) {
  {
    const Stopwatch::Lap lap{monitor_.held_back()};
    EXPECT_EQ(after_waiting(3s).held_back_for, 3s);
  }
  const LiveStatus later = after_waiting(10s);
  EXPECT_EQ(later.held_back, 3s);
  EXPECT_EQ(later.held_back_for, 0s);
}

TEST_F(MonitorOfARun, StopsItsUptimeAtTheEnd) {
  EXPECT_EQ(after_waiting(4s).uptime, 4s);
  monitor_.enter(LiveStatus::Phase::finished);
  const LiveStatus later = after_waiting(1h);
  EXPECT_EQ(later.uptime, 4s);
  EXPECT_EQ(later.taken_at, clock_.system_time());
}

}  // namespace
}  // namespace tidemark::detail
