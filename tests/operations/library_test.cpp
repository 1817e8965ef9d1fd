#include <gmock/gmock.h>

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "engine/support.hpp"
#include "tidemark/live_status.hpp"
#include "tidemark/state_report.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::testing {
namespace {

using namespace std::chrono_literals;
using engine_test::refuses;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Counts three records of one key, with a checkpoint after each.
struct CountingRun {
  explicit CountingRun(const std::string& directory, Duration window = 10s)
      : options{.threads = 2,
                .batch_size = 1,
                .state = StateOptions{.directory = directory, .checkpoint_every = 0s, .standby = true},
                .on_notice = [this](std::string_view notice) { notices.emplace_back(notice); }} {
    pipeline.read(Script<int>{}.add(7, at(1s)).add(7, at(2s)).add(7, at(3s)).source())
        .key_by(std::identity{})
        .window(fixed(window))
        .combine(count())
        .named("counts")
        .for_each([this](const Keyed<int, std::int64_t>& pane) { counts.push_back(pane.value); });
  }

  /// Calls `action` at the checkpoint of the first record, which holds the run up.
  void after_one_record(std::function<void()> action) {
    options.on_checkpoint = [this, action = std::move(action)](const Checkpoint& checkpoint) {
      if (pipeline.progress().read == 1 && !checkpoint.last) action();
    };
  }

  RunSummary run() { return pipeline.run(options); }

  /// Returns once it stands by.
  std::future<RunSummary> stand_by() {
    std::future<RunSummary> end = std::async(std::launch::async, [this] { return run(); });
    wait_until([this] { return pipeline.live_status().phase == LiveStatus::Phase::standby; });
    return end;
  }

  std::vector<std::int64_t> counts;
  std::vector<std::string> notices;
  RunOptions options;
  Pipeline pipeline;
};

class Failover : public ::testing::Test, protected Workspace {
 protected:
  std::string state = path("state");
};

TEST_F(Failover, AStandbyGoesOnWhereTheActiveRunStopped) {
  CountingRun active(state);
  CountingRun standby(state);
  std::future<RunSummary> end;
  active.after_one_record([&] {
    end = standby.stand_by();
    active.pipeline.stop();
  });
  EXPECT_TRUE(active.run().interrupted);
  EXPECT_EQ(end.get().read_earlier, 1U);
  EXPECT_THAT(active.counts, IsEmpty());
  EXPECT_THAT(standby.counts, ElementsAre(3));
  EXPECT_THAT(standby.notices, ElementsAre(HasSubstr("standing by"), HasSubstr("taking over")));
}

TEST_F(Failover, ANoticeReachesTheCallerWithItsLevel) {
  CountingRun(state).run();
  CountingRun again(state);
  std::vector<Notice::Level> levels;
  again.options.on_notice = [&](Notice notice) { levels.push_back(notice.level()); };
  again.run();
  EXPECT_THAT(levels, ElementsAre(Notice::Level::info));  // That the job had finished.
}

TEST_F(Failover, ARunThatFailedGivesWayOnlyWhenItsSinksAreGone) {
  auto failed = std::make_unique<CountingRun>(state);
  failed->after_one_record([] { throw Error("the disk is on fire"); });
  EXPECT_TRUE(refuses<Error>("on fire", [&] { failed->run(); }));

  CountingRun standby(state);
  std::future<RunSummary> end = standby.stand_by();
  failed.reset();
  EXPECT_EQ(end.get().read, 3U);
  EXPECT_THAT(standby.counts, ElementsAre(3));
}

TEST_F(Failover, ARunThatIsNoStandbyNeedNotWaitForThat) {
  CountingRun failed(state);
  failed.after_one_record([] { throw Error("the disk is on fire"); });
  EXPECT_TRUE(refuses<Error>("on fire", [&] { failed.run(); }));

  CountingRun next(state);
  next.options.state = StateOptions{.directory = state};
  next.run();
  EXPECT_THAT(next.counts, ElementsAre(3));
}

TEST_F(Failover, AStandbyEndsWhenAskedToOrWhenItCouldNotTakeOver) {
  CountingRun active(state);
  active.after_one_record([&] {
    CountingRun stopped(state);
    std::future<RunSummary> end = stopped.stand_by();
    stopped.pipeline.stop();
    EXPECT_EQ(end.get(), (RunSummary{.interrupted = true, .only_stood_by = true}));

    CountingRun interrupted(state);
    end = interrupted.stand_by();
    interrupted.pipeline.interrupt();
    EXPECT_TRUE(refuses<Interrupted>("stood by", [&] { end.get(); }));

    EXPECT_TRUE(refuses<StateMismatch>("window", [&] { CountingRun(state, 20s).run(); }));
  });
  active.run();
  EXPECT_THAT(active.counts, ElementsAre(3));
}

TEST_F(Failover, ABackupOfARunningPipelineCanBeGoneBackTo) {
  CountingRun active(state);
  active.after_one_record([&] { EXPECT_EQ(back_up_state(state, path("copy")).summary.read, 1U); });
  active.run();

  CountingRun restored(path("copy"));
  EXPECT_EQ(restored.run().read_earlier, 1U);
  EXPECT_THAT(restored.counts, ElementsAre(3));
  EXPECT_THAT(restored.notices, ElementsAre(HasSubstr("going back to a backup")));
}

}  // namespace
}  // namespace tidemark::testing
