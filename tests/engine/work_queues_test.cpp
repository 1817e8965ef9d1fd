#include "runtime/work_queues.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <string>
#include <thread>

namespace tidemark::detail {
namespace {

using Help = WorkQueues::Help;

void work_on_threads(WorkQueues& queues, std::size_t workers) {
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (std::size_t worker = 0; worker < workers; ++worker)
    threads.emplace_back([&queues, worker] { queues.work_as(worker); });
}

TEST(WorkQueues, GiveATurnThenOwnWorkThenNobodysThenAnothers) {
  std::string order;
  WorkQueues queues{2, real_clock(), [&order] {
                      order += "turn ";
                      return std::nullopt;
                    }};
  queues.add_for(1, [&order] { order += "another's"; });
  queues.add([&order] { order += "nobody's "; }, Help::none);
  queues.add_for(0, [&order] { order += "own "; });
  queues.work_as(0);
  EXPECT_EQ(order, "turn own nobody's another's");
}

TEST(WorkQueues, DoWorkThoughTheCoordinatorIsAlwaysDue) {
  bool is_done = false;
  WorkQueues queues{1, real_clock(),
                    [&is_done] { return is_done ? std::nullopt : std::optional{SteadyTime::min()}; }};
  queues.add([&is_done] { is_done = true; }, Help::none);
  queues.work_as(0);
  EXPECT_TRUE(is_done);
}

TEST(WorkQueues, LeaveNoWorkBehindAWorkerThatWaits) {
  constexpr std::size_t workers = 4;
  for (int trial = 0; trial < 200; ++trial) {
    WorkQueues queues{workers, real_clock(), [] { return std::nullopt; }};
    std::latch all_at_work{workers};
    const auto meet = [&all_at_work] { all_at_work.arrive_and_wait(); };
    const auto spread = [&] {
      queues.add_for(trial % workers, meet);
      for (std::size_t more = 1; more < workers; ++more) queues.add(meet, Help::none);
    };
    queues.add(spread, Help::wanted);
    work_on_threads(queues, workers);
    ASSERT_TRUE(all_at_work.try_wait());
  }
}

TEST(WorkQueues, KeepTheCoordinatorsDeadlineWhileItsWorkerWaits) {
  std::latch second_turn{1};
  std::optional<WorkQueues> queues;
  std::optional<SteadyTime> deadline;
  queues.emplace(2, real_clock(), [&]() -> std::optional<SteadyTime> {
    if (deadline) {
      EXPECT_GE(SteadyTime::clock::now(), *deadline);
      second_turn.count_down();
      return std::nullopt;
    }
    queues->add([&second_turn] { second_turn.wait(); }, Help::none);
    return deadline = SteadyTime::clock::now() + std::chrono::milliseconds{2};
  });
  work_on_threads(*queues, 2);
  EXPECT_TRUE(second_turn.try_wait());
}

}  // namespace
}  // namespace tidemark::detail
