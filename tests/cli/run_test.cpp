#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

class RunVerb : public ProgramTest {
 protected:
  /// The rows of a job over CSV whose column `t` is in seconds, as CSV with no header and short times.
  Lines rows(const std::string& csv, const std::string& flags) const {
    write("in.csv", csv);
    Lines lines = output_of("run --input in.csv --time t --time-format s --output-format csv " + flags);
    if (!lines.empty()) lines.erase(lines.begin());
    for (std::string& line : lines) {
      for (const std::string_view part : {"1970-01-01T00:", ".000Z"}) {
        for (auto at = line.find(part); at != std::string::npos; at = line.find(part))
          line.erase(at, part.size());
      }
    }
    return lines;
  }
};

constexpr std::string_view andy_and_sam = R"({"userId":"Andy","click":1,"timestamp":1603112520}
{"userId":"Sam","click":1,"timestamp":1603113240}
{"userId":"Andy","click":1,"timestamp":1603115820}
{"userId":"Andy","click":1,"timestamp":1603113600}
)";

TEST_F(RunVerb, WritesResultsToStandardOutputAndAllElseToStandardError) {
  const Outcome outcome =
      run("run --input - --time timestamp --key userId --window session:30m --lateness 1d --agg "
          "clicks=sum(click)",
          andy_and_sam);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(
      outcome.out,
      R"({"userId":"Sam","window_start":"2020-10-19T13:14:00.000Z","window_end":"2020-10-19T13:44:00.000Z","clicks":1,"timing":"on_time","pane":0}
{"userId":"Andy","window_start":"2020-10-19T13:02:00.000Z","window_end":"2020-10-19T13:50:00.000Z","clicks":2,"timing":"on_time","pane":0}
{"userId":"Andy","window_start":"2020-10-19T13:57:00.000Z","window_end":"2020-10-19T14:27:00.000Z","clicks":1,"timing":"on_time","pane":0}
)");
  EXPECT_THAT(outcome.err, HasSubstr("seconds"));
  EXPECT_THAT(outcome.err, HasSubstr("read 4 records: 4 accepted, 0 filtered, 0 late, 0 bad; 3 panes"));
}

TEST_F(RunVerb, ComputesEveryAggregateAndSkipsNulls) {
  write("in.jsonl", R"({"t":5,"v":10}
{"t":1,"v":null}
{"t":2,"v":30}
{"t":2,"v":4}
{"t":5,"v":4}
{"t":9}
)");
  EXPECT_THAT(
      output_of("run --input in.jsonl --time t --time-format s --agg count() --agg count(v) --agg sum(v) "
                "--agg mean(v/8) --agg min(v) --agg max(v) "
                "--agg first(v) --agg last(v+1) --agg count_distinct(v) --agg median=quantile(v/8,0.5) --agg "
                "collect(v) --agg {none = SUM(v / 0)}"),
      ElementsAre(
          R"({"window_start":null,"window_end":null,"count":6,"count_v":4,"sum_v":48,"mean_v/8":1.5,"min_v":4,)"
          R"("max_v":30,"first_v":30,"last_v+1":5,"count_distinct_v":3,"median":0.5,)"
          R"("collect_v":[10,30,4,4],"none":null,"timing":"on_time","pane":0})"));
}

TEST_F(RunVerb, TakesCellsAsTheAggregateNeedsThem) {
  const std::string csv = "t,v,day\n1,9,2025-03-01\n2,NA,2025-01-01\n3,010,\n4,,2025-02-01\n";
  EXPECT_THAT(
      rows(csv, "--agg sum(v) --agg max(v) --agg last(v) --agg count(v) --agg min(day) --agg max(text(v))"),
      ElementsAre(",,19,010,010,3,2025-01-01,NA,on_time,0"));
}

TEST_F(RunVerb, MergesAnyNumberOfAggregatesWithTheirSessions) {
  std::string flags = "--window session:10s";
  std::string values;
  for (const auto& [aggregate, value] :
       std::initializer_list<std::pair<std::string, std::string>>{{"sum(v)", "7.5"},
                                                                  {"count()", "3"},
                                                                  {"mean(v)", "2.5"},
                                                                  {"min(v)", "0.5"},
                                                                  {"max(v)", "4"},
                                                                  {"first(v)", "4"},
                                                                  {"last(v)", "0.5"},
                                                                  {"count_distinct(v)", "3"}}) {
    flags += " --agg " + aggregate;
    values += value + ',';
    EXPECT_THAT(rows("t,v\n15,0.5\n0,4\n8,3\n", flags), ElementsAre("00:00,00:25," + values + "on_time,0"));
  }
}

TEST_F(RunVerb, KeepsIntegerSumsExact) {
  EXPECT_THAT(rows("t,v\n1,9007199254740992\n2,1\n", "--agg sum(v)"),
              ElementsAre(",,9007199254740993,on_time,0"));
}

TEST_F(RunVerb, NeedsNoQuotesAroundAFieldsExactName) {
  const std::string csv = "t,a,b,a-b,Mass (g),2019\n1,5,3,100,7,9\n";
  EXPECT_THAT(rows(csv, "--agg sum(a-b) --agg {sum(a - b)} --agg {sum(Mass (g))} --agg sum(2019)"),
              ElementsAre(",,100,2,7,9,on_time,0"));
  EXPECT_THAT(output_of("run --input - --format csv --agg {sum(Mass (g))}", csv),
              ElementsAre(HasSubstr(R"j("sum_Mass (g)":7)j")));
}

TEST_F(RunVerb, HasFieldsThatNoRecordStates) {
  EXPECT_THAT(rows("t\n7\n2\n", "--key _file --key _offset --agg min(_time) --agg max(_line)"),
              ElementsAre("in.csv,,,,00:02,3,on_time,0"));
  EXPECT_THAT(rows("t,_key\n7,own\n", "--key _key --agg count()"), ElementsAre("own,,,1,on_time,0"));
}

TEST_F(RunVerb, GroupsKeysByValueAndShowsTheirFirstSpelling) {
  EXPECT_THAT(output_of("run --input - --key k --agg count()",
                        "{\"k\":\"1\"}\n{\"k\":1}\n{\"k\":1.0}\n{\"k\":\"01\"}\n{\"k\":null}\n{}\n"),
              ElementsAre(StartsWith(R"({"k":null,"window_start":null,"window_end":null,"count":2,)"),
                          StartsWith(R"({"k":"1","window_start":null,"window_end":null,"count":3,)"),
                          StartsWith(R"({"k":"01","window_start":null,"window_end":null,"count":1,)")));
}

TEST_F(RunVerb, FiltersBeforeItChecksNumbersAndStillMovesTheWatermark) {
  EXPECT_THAT(
      rows("t,kind,v\n1,a,1\n25,b,oops\n2,a,1\n",
           "--where {kind = 'a'} --window fixed:10s --watermark-delay 0s --agg sum(v) --summary s.json"),
      ElementsAre("00:00,00:10,1,on_time,0"));
  EXPECT_THAT(read("s.json"),
              StartsWith(R"({"read":3,"accepted":1,"filtered":1,"late":1,"bad":0,"panes":1,)"));
}

TEST_F(RunVerb, RetractsSessionsThatALateRecordJoins) {
  EXPECT_THAT(
      rows("k,t\na,0\na,15\nb,30\na,8\n",
           "--key k --window session:10s --watermark-delay 0s --lateness 1m --mode retracting --agg count()"),
      ElementsAre("a,00:00,00:10,1,on_time,0,false", "a,00:15,00:25,1,on_time,0,false",
                  "a,00:00,00:10,1,on_time,0,true", "a,00:15,00:25,1,on_time,0,true",
                  "a,00:00,00:25,3,late,0,false", "b,00:30,00:40,1,on_time,0,false"));
}

TEST_F(RunVerb, FiresEarlyOnTimeAndLate) {
  EXPECT_THAT(rows("t\n1\n2\n3\n12\n4\n",
                   "--window fixed:10s --watermark-delay 0s --lateness 10s --mode accumulating "
                   "--trigger watermark(early=count(2),late=count(1)) --agg count()"),
              ElementsAre("00:00,00:10,2,early,0", "00:00,00:10,3,on_time,1", "00:00,00:10,4,late,2",
                          "00:10,00:20,1,on_time,0"));
}

TEST_F(RunVerb, EmitsEmptyPanesOnlyWhereAsked) {
  const std::string job =
      "--window fixed:10s --watermark-delay 0s --lateness 5s --mode discarding --agg sum(t) --trigger "
      "watermark(early=count(1),late=count(1)) ";
  const auto first_window = [&](const std::string& flags) {
    Lines all = rows("t\n1\n12\n", job + flags);
    std::erase_if(all, [](const std::string& row) { return !row.starts_with("00:00"); });
    return all;
  };
  EXPECT_THAT(first_window(""), ElementsAre("00:00,00:10,1,early,0", "00:00,00:10,,on_time,1"));
  EXPECT_THAT(first_window("--on-time non-empty"), ElementsAre("00:00,00:10,1,early,0"));
  EXPECT_THAT(first_window("--closing always"),
              ElementsAre("00:00,00:10,1,early,0", "00:00,00:10,,on_time,1", "00:00,00:10,,late,2"));
}

TEST_F(RunVerb, DrivesDelayTriggersByArrivalTimes) {
  EXPECT_THAT(rows("t,at\n1,100\n2,104\n3,106\n",
                   "--arrival at --trigger repeat(delay(5s)) --mode discarding --agg count()"),
              ElementsAre(",,2,early,0", ",,1,on_time,1"));
}

TEST_F(RunVerb, KeepsWrongClocksFromTheWatermark) {
  const std::string csv = "t,at\n1,1\n2,2\n86400,3\n3,4\n";
  const std::string job = "--window fixed:10s --watermark-delay 0s --agg count() --on-bad skip ";
  EXPECT_THAT(rows(csv, job + "--arrival at --max-future 5m"), ElementsAre("00:00,00:10,3,on_time,0"));
  EXPECT_THAT(rows(csv, job + "--time-range 2..1970-01-02"), ElementsAre("00:00,00:10,2,on_time,0"));
  EXPECT_THAT(rows(csv, job + "--arrival at --max-future never"),
              ElementsAre("00:00,00:10,3,on_time,0", HasSubstr("1970-01-02")));
}

TEST_F(RunVerb, ReadsAndWindowsTimesInAZone) {
  EXPECT_THAT(output_of("run --input - --format csv --time t --timezone Europe/Vienna --window days:1 "
                        "--window-offset 1h --agg count()",
                        "t\n2025-03-30 12:00\n"),
              ElementsAre(StartsWith(
                  R"({"window_start":"2025-03-30T00:00:00.000Z","window_end":"2025-03-30T23:00:00.000Z")")));
}

TEST_F(RunVerb, PassesRecordsThroughWithoutAnAggregate) {
  EXPECT_THAT(output_of("run --input - --where {userId = 'Sam'}", andy_and_sam),
              ElementsAre(R"({"userId":"Sam","click":1,"timestamp":1603113240})"));
  const std::string csv = "k,t\na,12\na,1\nb,2\na,5\n";
  EXPECT_THAT(rows(csv, "--window fixed:10s"),
              ElementsAre("a,12,00:10,00:20", "a,1,00:00,00:10", "b,2,00:00,00:10", "a,5,00:00,00:10"));
  EXPECT_THAT(rows(csv, "--key k --window session:5s"),
              ElementsAre("b,2,00:02,00:07", "a,1,00:01,00:10", "a,5,00:01,00:10", "a,12,00:12,00:17"));
}

TEST_F(RunVerb, FiltersRepeatsButNeverNulls) {
  EXPECT_THAT(rows("id,t\nx,1\n,2\nx,3\n,4\ny,5\nx,30\n", "--dedupe id --dedupe-within 10s --summary s.json"),
              ElementsAre("x,1", ",2", ",4", "y,5", "x,30"));
  EXPECT_THAT(read("s.json"), StartsWith(R"({"read":6,"accepted":5,"filtered":1,)"));
}

TEST_F(RunVerb, FiltersAndRanksResults) {
  const std::string csv = "k,t\nc,1\nb,2\na,3\nc,4\nd,12\n";
  const std::string job = "--key k --window fixed:10s --agg n=count() ";
  EXPECT_THAT(rows(csv, job + "--having {n > 1 or seconds(window_start) = 10}"),
              ElementsAre("c,00:00,00:10,2,on_time,0", "d,00:10,00:20,1,on_time,0"));
  EXPECT_THAT(rows(csv, job + "--top 2 --by n"),
              ElementsAre("c,00:00,00:10,2,1,on_time,0", "a,00:00,00:10,1,2,on_time,0",
                          "d,00:10,00:20,1,1,on_time,0"));
}

TEST_F(RunVerb, RanksAgainAfterALateRecord) {
  const Lines all = rows("k,t\na,1\nb,2\nz,12\nb,3\n",
                         "--key k --window fixed:10s --agg n=count() --top 1 --by n --watermark-delay 0s "
                         "--lateness 1m --mode retracting");
  EXPECT_THAT(all, ElementsAre("a,00:00,00:10,1,1,on_time,0,false", "a,00:00,00:10,1,1,on_time,0,true",
                               "b,00:00,00:10,2,1,late,1,false", "z,00:10,00:20,1,1,on_time,0,false"));
}

TEST_F(RunVerb, WritesLateRecordsThatCanBeReadAgain) {
  write("in.csv", "k,t,v\na,1,1\na,99,1\n=b,2,NA\n=b,3,5\n");
  const std::string job =
      "run --time t --time-format s --key k --window fixed:10s --agg sum(v) --agg count()";
  const std::string live = job + " --input in.csv --watermark-delay 0s --late-output ";
  const std::string again = job + " --input ";
  for (const std::string late : {"late.csv", "late.jsonl"}) {
    const Outcome outcome = run(live + late);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("DROPPED 2 of 4 records (50%)"));
    EXPECT_THAT(outcome.err, HasSubstr("largest leap was at in.csv, line 3"));
    EXPECT_THAT(output_of(again + late),
                ElementsAre(AllOf(StartsWith(R"({"k":"=b")"), HasSubstr(R"("sum_v":5,"count":2)"))));
  }
  EXPECT_THAT(read("late.csv"),
              StartsWith("k,t,v,_file,_line,_watermark\n=b,2,NA,in.csv,4,1970-01-01T00:01:39.000Z\n"));
}

TEST_F(RunVerb, WritesBadRecordsWithTheirPlaceAndReason) {
  write("in.jsonl", "{\"v\":1}\n{\"v\":\n{\"v\":\"x\"}\n{\"v\":2}\n");
  EXPECT_THAT(output_of("run --input in.jsonl --agg sum(v) --bad-output bad.jsonl --late-output late.jsonl"),
              ElementsAre(HasSubstr(R"("sum_v":3)")));
  EXPECT_THAT(
      lines_of(read("bad.jsonl")),
      ElementsAre(
          AllOf(StartsWith(R"({"file":"in.jsonl","line":2,"reason":)"), HasSubstr(R"("record":"{\"v\":"})")),
          AllOf(StartsWith(R"({"file":"in.jsonl","line":3,"reason":)"), HasSubstr("a number"))));
  EXPECT_THAT(read("late.jsonl"), IsEmpty());
}

TEST_F(RunVerb, ReadsSeveralInputsInOtherFormats) {
  write("a.log", "caf\xe9 1\n");
  write("b.log", "caf\xe9 2\n");
  write("c.txt", "caf\xe9 4\n");
  EXPECT_THAT(
      output_of(
          R"(run --input *.log --input c.txt --encoding latin1 --pattern {(?P<k>\S+) (?P<v>\d)} --key k --agg sum(v) --output-format text)"),
      ElementsAre("café\t\t\t7\ton_time\t0"));
  EXPECT_THAT(output_of("run --input - --separator : --output-format csv", "a:b\n=1:2\n"),
              ElementsAre("a,b", "'=1,2"));
  EXPECT_THAT(output_of("run --input - --separator tab --output-format csv --formulas keep", "a\tb\n=1\t2\n"),
              ElementsAre("a,b", "=1,2"));
}

TEST_F(RunVerb, GivesTheSameBytesAtAnyThreadCountAndBatchSize) {
  output_of(
      "generate --count 5000 --users 200 --rate 1 --late 20% --late-by 5m --arrival --output "
      "clicks.jsonl.gz");
  for (const std::string shape :
       {"--key userId --window session:2m --agg first(page) --agg collect(type) --agg mean(timestamp/7)",
        "--key country --window sliding:10m/1m --agg count_distinct(userId) --top 3 --by "
        "count_distinct_userId",
        "--dedupe page --dedupe-within 1m --window fixed:5m --agg count() --trigger "
        "watermark(early=delay(1m),late=count(3))"}) {
    const std::string job =
        "run --input clicks.jsonl.gz --time timestamp --arrival arrival --watermark-delay 5s --lateness 4m "
        "--mode retracting --late-output late.jsonl " +
        shape;
    const Lines expected = output_of(job + " --threads 1 --batch-size 7");
    const std::string late = read("late.jsonl");
    EXPECT_GT(expected.size(), 50U);
    EXPECT_FALSE(late.empty());
    EXPECT_TRUE(output_of(job + " --threads 4") == expected) << shape;
    EXPECT_TRUE(read("late.jsonl") == late) << shape;
  }
}

}  // namespace
}  // namespace tidemark::testing
