#include <filesystem>
#include <string>
#include <vector>

#include "commit/spool.hpp"
#include "tables/fixture.hpp"

namespace tidemark::testing {
namespace {

/// More rows come between two checkpoints than a sink holds in memory.
class WaitingRows : public TableTest {
 protected:
  static constexpr int count = 50;
  const std::string wide = std::string(sinks::Spool::most_in_memory / 20, 'x');

  void write_many() {
    for (int i = 0; i < count; ++i) sink.write({row(wide, i)});
  }

  void start_with_state(const std::string& directory) {
    sink.recovery = {.job_id = "job", .step = "write", .directory = directory};
    sink.start();
  }

  [[nodiscard]] std::size_t record_size() const {
    return sink.recovery.value_or(Recovery{}).prepared.value_or("").size();
  }

  void expect_each_once() {
    EXPECT_THAT(rows("count(*), count(DISTINCT v), min(length(k))"),
                ::testing::ElementsAre("50|50|" + std::to_string(wide.size())));
  }

  [[nodiscard]] Lines spools() const {
    Lines names;
    for (const auto& entry : std::filesystem::directory_iterator(workspace.path("state"))) {
      if (const std::string name = entry.path().filename(); name.starts_with("tidemark-spool-"))
        names.push_back(name);
    }
    return names;
  }

  /// Runs the program until the table refuses the last of its rows.
  void fail_to_commit() {
    std::string input = "k,v\n";
    for (int i = 0; i < count; ++i) input += wide + ',' + std::to_string(i) + '\n';
    workspace.write("in.csv", input);
    database.query("CREATE TABLE t (k text, v integer CHECK (v < 49))");
    ASSERT_THAT(run_job(to_table).err, ::testing::HasSubstr("keeps these rows"));
    ASSERT_EQ(spools().size(), 1U);
  }

  [[nodiscard]] Outcome run_job(const std::string& flags) const {
    return workspace.run("run --input in.csv --state state --checkpoint-every 1h " + flags);
  }

  Workspace workspace;
  const std::string to_table = "--table t --output " + database.uri();
};
INSTANTIATE_TEST_SUITE_P(, WaitingRows, each_dbms, name_of_dbms);

TEST_P(WaitingRows, WithoutStateAreOneCommitWhoseLastRowCanWidenAColumn) {
  sink.start();
  write_many();
  sink.write({{Value::text("last"), Value::real(0.5)}});
  sink.finish();
  EXPECT_THAT(rows("count(*), sum(v)"), ::testing::ElementsAre("51|1225.5"));
}

TEST_P(WaitingRows, StayOutOfTheRecordAndAreCommittedOnceAfterACrash) {
  start_with_state(workspace.path(""));
  write_many();
  sink.store();
  EXPECT_LT(record_size(), 1000U);
  EXPECT_EQ(workspace.files().size(), 1U);
  for (int restarts = 0; restarts < 2; ++restarts) sink.start();
  expect_each_once();
  EXPECT_THAT(workspace.files(), ::testing::IsEmpty());
}

TEST_P(WaitingRows, NeedNoFileOnceTheyAreCommitted) {
  start_with_state(workspace.path(""));
  write_many();
  sink.checkpoint();
  EXPECT_THAT(workspace.files(), ::testing::IsEmpty());
  sink.start();
  expect_each_once();
}

// Release 0.1.0 put any amount into the record, as is still done for state in memory.
TEST_P(WaitingRows, ThatARecordHoldsItselfAreCommittedToo) {
  start_with_state("");
  write_many();
  sink.store();
  EXPECT_GT(record_size(), count * wide.size());
  if (sink.recovery) sink.recovery->directory = workspace.path("");
  sink.start();
  expect_each_once();
}

TEST_P(WaitingRows, OutlastAResetThatNoCheckpointHasStored) {
  fail_to_commit();
  const Lines owed = spools();
  workspace.write("state/tidemark-spool-new-0", "of a run that was killed");
  workspace.write("state/tidemark-spool-99-0", "of a checkpoint that was never stored");
  EXPECT_THAT(run_job("--reset-step write --output missing/out.csv").err,
              ::testing::HasSubstr("missing/out.csv"));
  EXPECT_EQ(spools(), owed);

  database.query("DROP TABLE t");
  const Outcome outcome = run_job(to_table);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  expect_each_once();
  EXPECT_THAT(spools(), ::testing::IsEmpty());
}

TEST_P(WaitingRows, GoWithASinkThatIsResetAndOfAnotherKind) {
  fail_to_commit();
  EXPECT_THAT(run_job("--output out.csv").err, ::testing::HasSubstr("may owe output"));
  const Outcome outcome = run_job("--reset-step write --output out.csv");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(spools(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace tidemark::testing
