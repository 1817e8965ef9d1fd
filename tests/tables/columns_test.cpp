#include <limits>

#include "tables/fixture.hpp"
#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

namespace tidemark::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Columns : public TableTest {
 protected:
  void take_whole_records() { sink.columns = {{.from = OutputColumn::From::members}}; }
  static Row record(std::vector<Member> members) { return {Value::object(std::move(members))}; }
};
INSTANTIATE_TEST_SUITE_P(, Columns, each_dbms, name_of_dbms);

struct Order {
  std::string item;
  std::optional<std::int32_t> amount;
  double price = 0;
  bool paid = false;
  std::chrono::sys_seconds placed;
  std::vector<std::int64_t> parts;
};
BOOST_DESCRIBE_STRUCT(Order, (), (item, amount, price, paid, placed, parts))

TEST_P(Columns, AStructGivesItsMembersTypes) {
  Pipeline pipeline;
  pipeline.from_values<Order>({{"08123", std::nullopt, 2, true, std::chrono::sys_seconds{60s}, {1, 2}}})
      .write(sql_table(database.uri(), "t"));
  pipeline.run();
  if (is_sqlite()) {
    EXPECT_THAT(database.columns("t"), ElementsAre("item TEXT", "amount INTEGER", "price REAL",
                                                   "paid BOOLEAN", "placed TEXT", "parts TEXT"));
    EXPECT_THAT(rows("*, unixepoch(placed)"), ElementsAre("08123||2.0|1|1970-01-01T00:01:00.000Z|[1,2]|60"));
  } else {
    EXPECT_THAT(database.columns("t"),
                ElementsAre("item text", "amount bigint", "price double precision", "paid boolean",
                            "placed timestamp with time zone", "parts jsonb"));
    EXPECT_THAT(rows("item, amount, price, paid, extract(epoch FROM placed)::int, parts -> 1"),
                ElementsAre("08123||2|t|60|2"));
  }
}

TEST_P(Columns, KeyedPanesAreUpsertedByTheirKeyAndMayLeaveColumnsOut) {
  Script<int> script;
  script.add(1, at(0ms)).add(1, at(15ms)).add(2, at(9ms)).advance_watermark(at(30ms)).add(1, at(8ms));
  Pipeline pipeline;
  const auto counts = pipeline.read(script.source())
                          .key_by([](int user) { return user; })
                          .window(sessions(10ms), {.allowed_lateness = 60ms, .mode = Mode::retracting})
                          .combine(count());
  counts.write(
      sql_table(database.uri(), "t").columns({"user", "clicks"}).only({"clicks", "user", "window_end"}));
  counts.write(sql_table(database.uri(), "log", {.write = WriteMode::append}));
  pipeline.run();
  EXPECT_EQ(database.columns("t").size(), 3U);
  EXPECT_THAT(rows("\"user\", clicks"), ElementsAre("1|3", "2|1"));
  EXPECT_THAT(database.query("SELECT count(*) FROM log GROUP BY retract"), ElementsAre("2", "4"));
}

TEST_P(Columns, APipelineTellsTheSinkWhatItsPanesMean) {
  const auto refusal = [&](Mode mode) {
    const Script<int> script;
    Pipeline pipeline;
    pipeline.read(script.source())
        .key_by([](int user) { return user; })
        .window(sessions(10ms), {.allowed_lateness = 60ms, .mode = mode})
        .combine(count())
        .write(sql_table(database.uri(), "t", {.write = WriteMode::upsert}));
    return failure<InvalidPipeline>([&] { pipeline.run(); });
  };
  EXPECT_THAT(refusal(Mode::discarding), HasSubstr("last pane"));
  EXPECT_THAT(refusal(Mode::accumulating), HasSubstr("merged"));
}

TEST_P(Columns, AnInferredTypeWidensToHoldWhatComesLater) {
  sink.traits.endless = true;
  sink.start();
  const auto type_after = [&](Value value) {
    sink.write({{Value::text("a"), std::move(value)}});
    return database.columns("t").at(1);
  };
  const Lines types{type_after({}), type_after(Value::integer(9'007'199'254'740'993)),
                    type_after(Value::real(0.1)), type_after(Value::text("08123"))};
  if (!is_sqlite()) {
    EXPECT_THAT(types, ElementsAre("v character varying", "v bigint", "v numeric", "v text"));
  }
  EXPECT_THAT(rows("v"), ElementsAre("", "0.1", "08123", "9007199254740993"));
}

TEST_P(Columns, KeysThatOnlyLookLikeANumberStayApart) {
  sink.options.key = {"k"};
  sink.run({{Value::integer(8123), Value::integer(1)}});
  const Value huge = Value::big_integer("18446744073709551615");
  sink.run({{huge, Value::integer(2)}, {Value::big_integer("18446744073709551614"), Value::integer(3)}});
  sink.run({{Value::real(8123), Value::integer(4)}, row("8123.5e", 5)});
  sink.run({row("08123", 6),
            row("+8123", 7),
            row(" 8123", 8),
            row("8123.", 9),
            row("8.123e3", 10),
            {huge, Value::integer(11)}});
  EXPECT_THAT(rows(), ::testing::UnorderedElementsAre("8123|4", "18446744073709551615|11",
                                                      "18446744073709551614|3", "8123.5e|5", "08123|6",
                                                      "+8123|7", " 8123|8", "8123.|9", "8.123e3|10"));
}

TEST_P(Columns, AGivenTypeConvertsCells) {
  sink.options.types = {{"k", ColumnType::boolean}, {"v", ColumnType::integer}};
  sink.run({{Value::cell("TRUE"), Value::cell(" 42")},
            {Value::cell(""), Value::cell("NA")},
            {Value::cell("false"), Value::cell("7.0")}});
  EXPECT_THAT(rows("CAST(k AS integer), v + 1"), ElementsAre("0|8", "1|43", "|"));
  sink.options.types = {{"vv", ColumnType::real}};
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }), HasSubstr(R"(did you mean "v")"));
}

TEST_P(Columns, RecordsBringTheirOwnAndReplaceTheirRowWhole) {
  take_whole_records();
  sink.columns.push_back({"timing", OutputColumn::From::timing});
  sink.options.key = {"id"};
  sink.run({record({{"id", Value::integer(1)}, {"a", Value::cell("NA")}, {"", Value::integer(0)}}),
            record({{"a", Value::text("x")}, {"id", Value::integer(2)}, {"Timing", Value::text("own")}})});
  EXPECT_THAT(rows(R"(id, a, input_, "input_Timing", timing)"),
              ElementsAre("1|NA|0||unknown", "2|x||own|unknown"));
  sink.run({record({{"ID", Value::integer(2)}, {"b", Value::real(0.5)}})});
  EXPECT_THAT(rows("id, a, b"), ElementsAre("1|NA|", "2||0.5"));

  sink.options.key = {"idd"};
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.run({record({{"id", Value::integer(3)}})}); }),
              HasSubstr(R"(did you mean "id")"));
}

TEST_P(Columns, AnExistingTableKeepsItsTypesAndItsOtherColumns) {
  database.query("CREATE TABLE t (note text DEFAULT 'new', V numeric(6, 2), userId varchar(3) PRIMARY KEY)");
  sink.columns = {{"userId"},
                  {.name = "v", .position = 1},
                  {"window_end", OutputColumn::From::window_end},
                  {"pane", OutputColumn::From::pane}};
  sink.options = {.create = CreateMode::never, .key = {"userId"}};
  sink.run({{Value::integer(7), Value::cell("1.25")}});
  database.query("UPDATE t SET note = 'mine'");
  sink.run({{Value::integer(7), Value::real(2.25)},
            {Value::text("007"), Value::real(std::numeric_limits<double>::infinity())}});
  const Lines expected{"mine|2.25|7", "new||007"};
  EXPECT_EQ(rows(), expected);
  if (is_sqlite()) return;
  EXPECT_THAT(failure<Error>([&] { sink.run({row("a", 1), row("long", 1)}); }), HasSubstr("value too long"));
  EXPECT_EQ(rows(), expected);
}

TEST_P(Columns, ATableThatDoesNotFitIsRefusedBeforeAnyRow) {
  sink.options.create = CreateMode::never;
  database.query("CREATE TABLE other (k text, vv integer)");
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }), HasSubstr("\"t\" does not exist"));
  sink.options.create = CreateMode::if_needed;
  sink.start();
  EXPECT_THAT(database.columns("t"), IsEmpty());
  sink.table = "other";
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }),
              AllOf(HasSubstr("no column \"v\""), HasSubstr("vv")));
  sink.columns = {{"k"}, {"K"}};
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }), HasSubstr("more than case"));

  take_whole_records();
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.run({record({{"new", Value::integer(1)}})}); }),
              HasSubstr("no column \"new\""));
  sink.columns = {{"k"}};
  sink.options.key = {"k"};
  sink.start();
  EXPECT_THAT(sink.notices, ElementsAre(HasSubstr("no index on \"k\"")));
}

TEST_P(Columns, TextStaysTextInValuesAndNames) {
  database.query("CREATE TABLE other (n integer)");
  const std::string odd = R"(x"'); DROP TABLE other; -- $1 ?2 {} \ é)";
  const std::string odd_sql = R"("x""'); DROP TABLE other; -- $1 ?2 {} \ é")";
  sink.table = sink.columns[0].name = odd;
  sink.options.key = {odd};
  sink.keep_state();
  sink.start();
  const Lines texts{"", "\t\n\r", "NULL", R"(\N)", R"(\\u0000)", odd, "😀"};
  for (const std::int64_t value : {1, 2}) {
    for (const std::string& text : texts) sink.write({row(text, value)});
    sink.checkpoint();
  }
  EXPECT_EQ(database.query("SELECT " + odd_sql + " FROM " + odd_sql + " WHERE v = 2"), texts);
  EXPECT_EQ(database.query("SELECT v FROM " + odd_sql).size(), texts.size());
  EXPECT_EQ(database.columns("other").size(), 1U);
}

TEST_P(Columns, BytesThatAreNoTextAreKept) {
  sink.run({row("a\0b"s, 1), row("\xFF", 2)});
  if (is_sqlite()) {
    EXPECT_THAT(rows("hex(k), typeof(k)"), ElementsAre("610062|text", "FF|blob"));
  } else {
    EXPECT_THAT(rows("k"), ElementsAre(R"(a\u0000b)", R"({"base64":"/w=="})"));
  }
}

TEST(PostgresqlNames, MayHaveASchemaAndAreNeverCutShort) {
  TestDatabase database(Dbms::postgresql);
  SinkDriver sink(database.uri().substr(0, database.uri().rfind("options=") - 1));
  sink.table = database.query("SELECT current_schema()").at(0) + ".b";
  sink.options.key = {"k"};
  sink.keep_state();
  sink.start();
  sink.write({row("a", 1)});
  sink.checkpoint();
  EXPECT_THAT(database.query("SELECT k, v, commits FROM b, tidemark_commits"), ElementsAre("a|1|1"));

  sink.table = "updated";
  sink.start();
  sink.columns[1].name = std::string(64, 'v');
  EXPECT_THAT(failure<InvalidPipeline>([&] { sink.start(); }), HasSubstr("63 bytes"));
}

}  // namespace
}  // namespace tidemark::testing
