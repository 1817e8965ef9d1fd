#include "cli/fixture.hpp"
#include "tables/fixture.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class TimeColumns : public ProgramTest, public ::testing::WithParamInterface<Dbms> {
 protected:
  [[nodiscard]] static bool is_sqlite() { return GetParam() == Dbms::sqlite; }

  [[nodiscard]] std::string job(const std::string& csv, const std::string& flags) const {
    write("in.csv", csv);
    return "run --input in.csv " + flags + " --table t --output " + database.uri();
  }

  /// Those of a column, in UTC and to the second.
  Lines instants(const std::string& column) {
    return database.query(is_sqlite()
                              ? "SELECT datetime(" + column + ") FROM t"
                              : "SELECT date_trunc('second', " + column + " AT TIME ZONE 'UTC') FROM t");
  }

  TestDatabase database{GetParam()};
  const std::string day_first = "--time at --time-format %d/%m/%Y ";
};
INSTANTIATE_TEST_SUITE_P(, TimeColumns, each_dbms, name_of_dbms);

TEST_P(TimeColumns, TakeTheJobsFormatAndZone) {
  output_of(job("at,paid,seen\n07/11/2017,08/11/2017,2017-07-01 12:00\n",
                day_first + "--timezone Europe/Vienna --state state --column-type at=time "
                            "--column-type paid=time --column-type seen=time"));
  EXPECT_THAT(instants("at"), ElementsAre("2017-11-06 23:00:00"));
  EXPECT_THAT(instants("paid"), ElementsAre("2017-11-07 23:00:00"));
  EXPECT_THAT(instants("seen"), ElementsAre("2017-07-01 10:00:00"));
}

TEST_P(TimeColumns, OfATableThatYouMadeDoToo) {
  database.query("CREATE TABLE t (at timestamptz, day date)");
  output_of(job("at,day\n07/11/2017,07/11/2017\n", day_first + "--timezone Asia/Tokyo"));
  EXPECT_THAT(instants("at"), ElementsAre("2017-11-06 15:00:00"));
  EXPECT_THAT(database.query("SELECT day FROM t"), ElementsAre("2017-11-07"));
}

TEST_P(TimeColumns, AWindowsDayIsThatOfItsZone) {
  database.query("CREATE TABLE t (window_start date, window_end date, n integer)");
  for (int run = 0; run < 2; ++run) {
    output_of(job("at\n2017-11-07 00:30\n2017-11-07 23:30\n",
                  "--time at --timezone Europe/Vienna --window days:1 --agg n=count()"));
  }
  EXPECT_THAT(database.query("SELECT * FROM t"), ElementsAre("2017-11-07|2017-11-08|2"));
}

TEST_P(TimeColumns, NumbersCountTheJobsUnitAndKeepTheirMicroseconds) {
  output_of(job("at\n1510012800123456\n", "--time at --column-type at=time"));
  EXPECT_THAT(database.query("SELECT count(*) FROM t WHERE at = '2017-11-07T00:00:00.123456Z'"),
              ElementsAre("1"));
  output_of(job("at\n5\n", "--time at --time-format s --column-type at=time"));
  EXPECT_THAT(instants("at"), ElementsAre("1970-01-01 00:00:05", "2017-11-07 00:00:00"));
}

TEST_P(TimeColumns, EachSideOfAJoinKeepsItsOwnSpelling) {
  write("eu.csv", "k,at\na,07/11/2017\n");
  write("us.csv", "k,at\na,11/07/2017\n");
  const std::string sources = R"(
sources:
  eu: {input: eu.csv, time: at, time-format: '%d/%m/%Y', timezone: Europe/Vienna}
  us: {input: us.csv, time: at, time-format: '%m/%d/%Y', timezone: America/New_York}
steps:
  pairs: {join: {left: eu, right: us, on: k, within: [0s, 1d]}, select: [sent=eu.at, got=us.at]}
sinks:
)";
  const std::string to_table = ", table: t, output: '" + database.uri() + "'}\n";
  write("job.yaml", sources + "  out: {from: pairs, column-type: [sent=time, got=time]" + to_table);
  output_of("run job.yaml");
  EXPECT_THAT(instants("sent"), ElementsAre("2017-11-06 23:00:00"));
  EXPECT_THAT(instants("got"), ElementsAre("2017-11-07 05:00:00"));

  database.query("DROP TABLE t");
  write("job.yaml", sources + "  out: {from: [eu, us], column-type: [at=time]" + to_table);
  expect_failure(1, "run job.yaml", {R"(column "at")", "could be", "_time"});
}

TEST_P(TimeColumns, TheUnitOfOneFieldIsNotForcedOnAnother) {
  expect_failure(1,
                 job("at,made\n1510012800,1510012800000\n",
                     "--time at --time-format s --select made --column-type made=time"),
                 {R"(column "made")", "2017-11-07T00:00:00.000Z", "time(FIELD, 'FORMAT')"});
}

TEST_P(TimeColumns, TheLibraryTakesDatesInTheZoneOfItsCalendar) {
  database.query("CREATE TABLE t (key integer, window_start date, window_end date, value integer)");
  Script<int> script;
  script.add(1, Timestamp{std::chrono::seconds{1'510'012'800}});
  Pipeline pipeline;
  pipeline.read(script.source())
      .key_by([](int user) { return user; })
      .window(calendar_days(1, {.zone = "Europe/Vienna"}))
      .combine(count())
      .write(sql_table(database.uri(), "t"));
  pipeline.run();
  EXPECT_THAT(database.query("SELECT * FROM t"), ElementsAre("1|2017-11-07|2017-11-08|1"));
}

TEST_P(TimeColumns, TheLibraryTakesAFormatAndAZone) {
  SinkDriver sink(database.uri());
  sink.options.types = {{"v", ColumnType::time}};
  sink.options.times = {.format = "%d.%m.%Y %H:%M", .zone = "+02:00"};
  sink.run({{Value::text("a"), Value::text("07.11.2017 10:00")}});
  EXPECT_THAT(instants("v"), ElementsAre("2017-11-07 08:00:00"));
}

TEST(PostgresqlTimes, ColumnsWithoutAZoneShowTheJobsClock) {
  TestDatabase database(Dbms::postgresql);
  database.query("CREATE DOMAIN day AS date; CREATE TABLE t (a timestamp, b time, c timetz, d day)");
  SinkDriver sink(database.uri());
  sink.columns = {{"a"}, {"b"}, {"c"}, {"d"}};
  sink.options.times.zone = "Europe/Vienna";
  sink.run({{Value::text("2017-11-06T23:30:00.000123Z")}});
  EXPECT_THAT(database.query("SELECT * FROM t"),
              ElementsAre("2017-11-07 00:30:00.000123|00:30:00.000123|00:30:00.000123+01|2017-11-07"));
}

TEST(PostgresqlTimes, TheServerIsNeverLeftToGuess) {
  TestDatabase database(Dbms::postgresql);
  database.query("CREATE TABLE t (k timestamptz)");
  SinkDriver sink(database.uri());
  sink.columns = {{"k"}};
  sink.run({{Value::cell("7 Nov 2017 10:00")}, {Value::cell("infinity")}});
  const auto refusal = [&](const char* text) {
    return failure<Error>([&] { sink.run({{Value::cell(text)}}); });
  };
  EXPECT_THAT(refusal("07/11/2017"), HasSubstr("TimeOptions::format"));
  sink.options.times.zone = "Europe/Vienna";
  EXPECT_THAT(refusal("7 Nov 2017 10:00"), HasSubstr("TimeOptions::format"));
  EXPECT_THAT(database.query("SELECT k AT TIME ZONE 'UTC' FROM t"),
              ElementsAre("2017-11-07 10:00:00", "infinity"));
}

TEST(PostgresqlTimes, TheRepeatedHourOverwritesNoRow) {
  TestDatabase database(Dbms::postgresql);
  database.query("CREATE TABLE t (k timestamp PRIMARY KEY, v integer)");
  SinkDriver sink(database.uri());
  sink.options.key = {"k"};
  sink.options.times.zone = "Europe/Vienna";
  const auto at_minute = [](std::int64_t minute) {
    const std::chrono::sys_days day{std::chrono::year{2017} / 10 / 29};
    return Row{Value::time(day + std::chrono::minutes{minute}), Value::integer(minute)};
  };
  sink.run({at_minute(30), at_minute(120)});
  EXPECT_THAT(failure<Error>([&] { sink.run({at_minute(90)}); }), HasSubstr("timestamp with time zone"));
  EXPECT_THAT(database.query("SELECT * FROM t"),
              ElementsAre("2017-10-29 02:30:00|30", "2017-10-29 03:00:00|120"));
}

}  // namespace
}  // namespace tidemark::testing
