#include <filesystem>
#include <map>
#include <random>
#include <thread>

#include "tables/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Commits : public TableTest {};
INSTANTIATE_TEST_SUITE_P(, Commits, each_dbms, name_of_dbms);

TEST_P(Commits, UpsertsAndRetractionsAgreeWithAMapWhereverKeysAreNull) {
  sink.columns = {{"a"},
                  {.name = "b", .position = 1},
                  {"window_end", OutputColumn::From::window_end},
                  {.name = "v", .position = 2}};
  sink.options.key = {"a", "b"};
  sink.traits = {.windowed = true, .panes = true, .retracts = true};
  sink.keep_state();
  sink.start();
  std::mt19937 random(1);
  const std::vector<Value> parts{{}, Value::text(""), Value::text("x")};
  std::map<std::vector<std::size_t>, std::int64_t> model;
  for (std::int64_t step = 1; step <= 600; ++step) {
    const std::vector<std::size_t> key{random() % 3, random() % 3, random() % 2};
    const Stamp stamp{.window = {Timestamp{}, Timestamp{Duration{1 + key[2]}}},
                      .retraction = random() % 3 == 0};
    sink.write({{parts[key[0]], parts[key[1]], Value::integer(step)}}, stamp);
    stamp.retraction ? void(model.erase(key)) : void(model[key] = step);
    if (random() % 20 != 0) continue;
    sink.checkpoint();
    Lines expected;
    for (const auto& [each, value] : model) expected.push_back(std::to_string(value));
    std::ranges::sort(expected);
    ASSERT_EQ(rows("v"), expected) << "step " << step;
  }
}

TEST_P(Commits, ManyRowsTakeSeveralStatementsOfOneTransaction) {
  std::vector<Row> many;
  many.reserve(25'000);
  for (int i = 0; i < 25'000; ++i) many.push_back(row(std::to_string(i % 15'000), i));
  sink.options.key = {"k"};
  sink.run(many);
  EXPECT_THAT(rows("count(*), min(v), max(v)"), ElementsAre("15000|10000|24999"));
}

TEST_P(Commits, WithoutStateARunThatEndsIsAllOrNothing) {
  database.query("CREATE TABLE t (k text, v integer CHECK (v < 10))");
  sink.run({row("a", 1)});
  sink.run({row("a", 1)});
  sink.options.write = WriteMode::replace;
  sink.start();
  sink.write({row("b", 2)});
  EXPECT_THAT(failure<Error>([&] { sink.run({row("c", 3), row("d", 10)}); }),
              AllOf(HasSubstr("\"t\" in "), HasSubstr("constraint")));
  EXPECT_THAT(rows(), ElementsAre("a|1", "a|1"));
  sink.run({row("e", 5)});
  EXPECT_THAT(rows(), ElementsAre("e|5"));
  sink.run({});
  EXPECT_THAT(rows(), IsEmpty());
}

TEST_P(Commits, AnEndlessRunCommitsAsItGoesAndReplacesOnce) {
  sink.run({row("old", 0)});
  sink.options.write = WriteMode::replace;
  sink.traits.endless = true;
  sink.start();
  sink.write({row("a", 1)});
  EXPECT_THAT(rows(), ElementsAre("a|1"));
  sink.write({row("b", 2)});
  sink.finish();
  EXPECT_THAT(rows(), ElementsAre("a|1", "b|2"));
}

TEST_P(Commits, EachRowIsCommittedOnceWhereverARunEnds) {
  sink.run({row("old", 0)});
  sink.options.write = WriteMode::replace;
  sink.keep_state();
  sink.start();
  sink.checkpoint();
  sink.write({row("not stored", 1)});
  sink.start();
  sink.write({row("stored", 2)});
  sink.store();
  EXPECT_THAT(rows("v"), ElementsAre("0"));
  for (int restarts = 0; restarts < 2; ++restarts) sink.start();
  sink.write({row("committed", 3)});
  sink.checkpoint();
  sink.start();
  sink.write({row("last", 4)});
  sink.checkpoint(true);
  sink.start();
  EXPECT_THAT(rows("v"), ElementsAre("2", "3", "4"));
  EXPECT_THAT(sink.notices, IsEmpty());
}

TEST_P(Commits, AJobReplacesATableOnceHoweverItsSinkChanges) {
  sink.options.write = WriteMode::replace;
  sink.keep_state();
  const auto run_with = [&](const std::string& table, std::int64_t value) {
    sink.table = table;
    sink.start();
    sink.write({row("a", value)});
    sink.store();
  };
  run_with("t", 1);
  run_with("other", 2);
  run_with("t", 3);
  sink.commit();
  for (const char* step : {"write", "write 2"}) {
    sink.recovery = {.job_id = "job", .step = step, .checkpoint = 3};
    run_with("t", 4);
    sink.commit();
  }
  EXPECT_THAT(rows("v"), ElementsAre("1", "3", "4", "4"));
  EXPECT_THAT(database.query("SELECT v FROM other"), ElementsAre("2"));
  sink.recovery = {.job_id = "another", .step = "write"};
  sink.start();
  sink.checkpoint(true);
  EXPECT_THAT(rows(), IsEmpty());
}

TEST_P(Commits, ARefusedRowWaitsInTheCheckpointUntilTheTableTakesIt) {
  database.query("CREATE TABLE t (k text, v integer)");
  database.query("CREATE UNIQUE INDEX once ON t (k)");
  sink.keep_state();
  sink.start();
  sink.write({row("a", 1), row("a", 2)});
  EXPECT_THAT(failure<Error>([&] { sink.checkpoint(); }), HasSubstr("keeps these rows"));
  database.query("DROP INDEX once");
  sink.start();
  EXPECT_THAT(rows("v"), ElementsAre("1", "2"));
}

TEST_P(Commits, ADatabaseThatIsNotAsTheJobLeftItIsNoticed) {
  sink.keep_state();
  sink.start();
  sink.write({row("a", 1)});
  sink.checkpoint(true);
  const std::optional<Recovery> backup = sink.recovery;

  SinkDriver twin(sink.uri);
  twin.recovery = backup;
  twin.start();
  sink.write({row("a", 2)});
  sink.checkpoint(true);
  twin.write({row("a", 2)});
  EXPECT_THAT(failure<Error>([&] { twin.checkpoint(); }), HasSubstr("a copy of this state"));
  twin.recovery = backup;
  twin.start();
  EXPECT_THAT(twin.notices, ElementsAre(HasSubstr("will be repeated")));

  database.query("DROP TABLE t");
  sink.write({row("a", 3)});
  sink.checkpoint();
  EXPECT_THAT(sink.notices, ElementsAre(HasSubstr("was gone")));

  database.query("DROP TABLE tidemark_commits");
  EXPECT_THAT(failure<StateMismatch>([&] { sink.start(); }), HasSubstr("only 0 of the 3 commits"));
  const TestDatabase elsewhere(Dbms::sqlite);
  sink.uri = elsewhere.uri();
  EXPECT_THAT(failure<StateMismatch>([&] { sink.start(); }), HasSubstr("may owe output"));
  sink.recovery = {.prepared = "of a file", .committed = false};
  EXPECT_THAT(failure<StateMismatch>([&] { sink.start(); }), HasSubstr("another kind of sink"));
}

TEST_P(Commits, AtLeastOnceShowsRowsAtOnceAndRepeatsThem) {
  sink.options.write = WriteMode::replace;
  sink.keep_state(Delivery::at_least_once);
  sink.start();
  sink.write({row("a", 1)});
  sink.checkpoint();
  sink.write({row("b", 2)});
  sink.start();
  sink.write({row("b", 2)});
  EXPECT_THAT(rows("v"), ElementsAre("1", "2", "2"));

  sink.options.key = {"k"};
  sink.traits = {.retracts = true, .endless = true};
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }), HasSubstr("deliver exactly once"));
}

TEST_P(Commits, PanesThatWouldLeaveTheTableWrongAreRefused) {
  const auto refusal = [&](WriteMode mode, const StreamTraits& traits) {
    sink.options.write = mode;
    sink.traits = traits;
    return failure<InvalidPipeline>([&] { sink.start(); });
  };
  sink.options.key = {"k"};
  EXPECT_THAT(refusal(WriteMode::append, {.retracts = true}), HasSubstr("`retract`"));
  EXPECT_THAT(refusal(WriteMode::upsert, {.in_parts = true}), HasSubstr("last pane"));
  EXPECT_THAT(refusal(WriteMode::replace, {.updates = true, .merges = true}), HasSubstr("merged"));
}

TEST_P(Commits, ALockIsWaitedForButNotForever) {
  sink.run({row("a", 1)});
  sink.options.retry_for = {};
  const auto lock = [&] { database.query(is_sqlite() ? "BEGIN IMMEDIATE" : "BEGIN; LOCK t"); };
  lock();
  EXPECT_THAT(failure<Error>([&] { sink.start(); }), AllOf(HasSubstr("lock"), HasSubstr("gave up")));
  database.query("COMMIT");

  sink.options.retry_for = std::chrono::minutes{5};
  sink.on_notice = [&] { database.query("COMMIT"); };
  sink.start();
  lock();
  sink.write({row("b", 2)});
  sink.finish();
  EXPECT_THAT(sink.notices, ElementsAre(HasSubstr("trying again")));
  EXPECT_THAT(rows("v"), ElementsAre("1", "2"));
}

TEST(SqliteReaders, DoNotHoldUpTheSink) {
  TestDatabase database(Dbms::sqlite);
  SinkDriver sink(database.uri());
  sink.options.retry_for = {};
  sink.run({row("a", 1)});
  database.query("BEGIN");
  database.query("SELECT * FROM t");
  sink.run({row("b", 2)});
  database.query("COMMIT");
  EXPECT_THAT(database.query("SELECT v FROM t"), ElementsAre("1", "2"));
}

TEST(SqliteFile, ThatIsRemovedUnderALiveRunSwallowsNoRows) {
  const Workspace directory;
  SinkDriver sink("sqlite://" + directory.path("a.db"));
  sink.traits.endless = true;
  sink.run({row("a", 1)});
  for (const std::string& name : directory.files()) std::filesystem::remove(directory.path(name));
  sink.write({row("b", 2)});
  EXPECT_THAT(sink.notices, ElementsAre(HasSubstr("removed"), HasSubstr("was gone")));
  EXPECT_THAT(TestDatabase(sink.uri).query("SELECT v FROM t"), ElementsAre("2"));
}

TEST(PostgresqlOutage, ARestartOfTheServerLosesAndRepeatsNothing) {
  const OwnPostgresql server;
  SinkDriver sink(server.uri());
  sink.keep_state();
  sink.start();
  sink.write({row("a", 1)});
  sink.checkpoint();
  server.stop();
  sink.on_notice = [&] { server.start(); };
  sink.write({row("b", 2)});
  sink.checkpoint();
  EXPECT_THAT(sink.notices, ElementsAre(HasSubstr("trying again")));
  EXPECT_THAT(TestDatabase(server.uri()).query("SELECT v FROM t"), ElementsAre("1", "2"));
}

TEST(PostgresqlOutage, OfSeveralHostsTheOneThatTakesWritesIsChosen) {
  const OwnPostgresql standby;
  const OwnPostgresql primary;
  const auto between = [](const std::string& uri, char before, char after) {
    const std::size_t end = uri.rfind(after);
    const std::size_t start = uri.rfind(before, end) + 1;
    return uri.substr(start, end - start);
  };
  TestDatabase(standby.uri())
      .query("ALTER ROLE tidemark SET default_transaction_read_only = on; ALTER ROLE tidemark PASSWORD '" +
             between(primary.uri(), ':', '@') + "'");
  std::string both = primary.uri();
  both.insert(both.find('@') + 1, between(standby.uri(), '@', '/') + ',');
  SinkDriver(both).run({row("a", 1)});
  EXPECT_THAT(TestDatabase(primary.uri()).query("SELECT v FROM t"), ElementsAre("1"));
}

TEST(PostgresqlOutage, ACommitIsOnDiskWhenItIsAcknowledged) {
  TestDatabase database(Dbms::postgresql);
  database.query(
      "CREATE TABLE t (k text, v integer, waits text DEFAULT current_setting('synchronous_commit'))");
  for (const std::string given : {"off", "remote_write"})
    SinkDriver(database.uri() + "%20-csynchronous_commit%3D" + given).run({row(given, 1)});
  EXPECT_THAT(database.query("SELECT k, waits FROM t"),
              ElementsAre("off|local", "remote_write|remote_write"));
}

TEST(PostgresqlOutage, ACommitThatWasNotAcknowledgedIsRepeatedOnlyWithAWarning) {
  const OwnPostgresql server;
  TestDatabase(server.uri()).query("ALTER SYSTEM SET synchronous_standby_names = absent");
  server.stop();
  server.start();
  // A commit now takes effect, and then waits for a standby, until its connection is ended.
  TestDatabase admin(server.uri());
  admin.query("SET synchronous_commit = local");
  const auto with_first_reply_lost = [&](const std::function<void()>& commit) {
    const std::jthread ender([&] {
      wait_until([&] {
        return !admin.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'").empty();
      });
      admin.query("ALTER ROLE tidemark SET synchronous_commit = local");
      admin.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    });
    commit();
  };
  const auto start = [&](SinkDriver& sink) {
    admin.query("ALTER ROLE tidemark RESET synchronous_commit");
    sink.start();
  };

  SinkDriver with_state(server.uri());
  with_state.keep_state();
  start(with_state);
  with_state.write({row("state", 1)});
  with_first_reply_lost([&] { with_state.checkpoint(); });
  EXPECT_THAT(with_state.notices, ElementsAre(HasSubstr("trying again")));

  SinkDriver batch(server.uri());
  start(batch);
  batch.write({row("batch", 1)});
  EXPECT_THAT(failure<Error>([&] { with_first_reply_lost([&] { batch.finish(); }); }),
              HasSubstr("may have its rows or not"));

  SinkDriver live(server.uri());
  live.traits.endless = true;
  start(live);
  with_first_reply_lost([&] { live.write({row("live", 1)}); });
  EXPECT_THAT(live.notices, ::testing::Contains(HasSubstr("may have its rows twice")));
  EXPECT_THAT(admin.query("SELECT k FROM t"), ElementsAre("batch", "live", "live", "state"));
}

}  // namespace
}  // namespace tidemark::testing
