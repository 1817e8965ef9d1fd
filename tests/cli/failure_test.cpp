#include <csignal>
#include <filesystem>

#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Failure : public ProgramTest {
 protected:
  /// Expects a job over one file to fail, and to leave the directory as it was.
  void expect_refusal(int status, const std::string& name, const std::string& contents,
                      const std::string& flags, const Lines& parts) const {
    write(name, contents);
    for (const auto* output : outputs) write(output, "earlier");
    const Lines before = files();
    expect_failure(
        status,
        "run --output out.jsonl --late-output late.jsonl --summary s.json --input " + name + ' ' + flags,
        parts);
    for (const auto* output : outputs) EXPECT_EQ(read(output), "earlier") << flags;
    EXPECT_EQ(files(), before);
  }

  static constexpr std::array outputs{"out.jsonl", "late.jsonl", "s.json"};
};

TEST_F(Failure, AMisspeltFieldGetsTheNearestName) {
  const std::string json = "{\"time\":\"2025-01-01\",\"price\":1}\n";
  for (const auto* flags : {"--agg sum(prize)", "--key prize --agg count()", "--where prize>1"}) {
    expect_refusal(wrong_usage, "in.csv", "time,price\n2025-01-01,1\n", flags,
                   {"in.csv", "\"prize\"", "did you mean \"price\""});
    expect_refusal(wrong_usage, "in.jsonl", json, flags, {"\"prize\"", "did you mean \"price\""});
  }
  for (const auto* flags : {"--time tme", "--arrival tme", "--time tme --on-bad skip"})
    expect_refusal(wrong_usage, "in.jsonl", json, flags, {"\"tme\"", "did you mean \"time\""});
  expect_refusal(failed, "in.jsonl", json + "{}\n", "--time time", {"in.jsonl, line 2", "\"time\""});
  expect_refusal(wrong_usage, "in.jsonl", json, "--where time=view", {"if you meant text, write 'view'"});
}

TEST_F(Failure, ABadRecordGetsItsPlaceItsFieldAndARemedy) {
  expect_refusal(failed, "in.jsonl", "{\"v\":1}\n{\"v\":", "--agg sum(v)",
                 {"in.jsonl, line 2", "--on-bad skip"});
  expect_refusal(failed, "in.csv", "t\n2025-01-01\nsoon\n", "--time t",
                 {"in.csv, line 3", "\"t\"", "soon", "--time-format"});
  expect_refusal(failed, "in.csv", "t\n1\n99999999999999999\n", "--time t --time-format s",
                 {"in.csv, line 3", "\"t\"", "--time-format"});
  expect_refusal(failed, "in.csv", "v\n1\nmany\n", "--agg mean(v)",
                 {"in.csv, line 3", "\"v\"", "many", "number"});
  expect_refusal(failed, "in.csv", "v\n1\nmany\n", "--where v>0",
                 {"in.csv, line 3", "\"v\"", "many", "number"});
  expect_refusal(failed, "in.jsonl", "{\"v\":[1]}\n", "--agg max(v)",
                 {"in.jsonl, line 1", "\"v\"", "no order"});
}

TEST_F(Failure, AnAmbiguousDateGetsBothPatterns) {
  expect_refusal(wrong_usage, "in.csv", "day\n07-11-2017\n", "--time day",
                 {"\"day\"", "--time-format", "%d-%m-%Y", "%m-%d-%Y"});
}

TEST_F(Failure, AnAggregateNeverWrapsOrGuesses) {
  expect_refusal(failed, "in.csv", "v\n1\n1" + std::string(38, '0') + '\n', "--agg sum(v)",
                 {"in.csv, line 3", "\"v\"", "overflows", "double"});
  expect_refusal(failed, "in.jsonl", "{\"v\":1}\n{\"v\":1" + std::string(400, '0') + "}\n", "--agg mean(v)",
                 {"in.jsonl, line 2", "too large"});
  expect_refusal(failed, "in.csv", "k;v\na;1\na;9,5\n", "--agg max(v)",
                 {"in.csv, line 3", "9,5", "--decimal-comma"});
}

TEST_F(Failure, TooManyDropsReplaceNoOutput) {
  const std::string job =
      "--time t --time-format s --window fixed:10s --watermark-delay 0s --agg count() --max-dropped ";
  expect_refusal(failed, "in.csv", "t\n1\n99\n2\n99\n", job + "24%",
                 {"1 of 4 records (25%)", "--max-dropped 24%", "in.csv, line 3"});
  EXPECT_EQ(output_of("run --input in.csv " + job + "25%").size(), 2U);
}

TEST_F(Failure, AnInputOfOnlyBadRecordsReplacesNoOutput) {
  for (const auto* flags : {"--agg sum(v) --on-bad skip", "--agg sum(v) --bad-output bad.jsonl"})
    expect_refusal(failed, "in.csv", "v\nx\ny\n", flags, {"every record is bad", "--max-dropped 100%"});
  EXPECT_THAT(output_of("run --input in.csv --agg sum(v) --on-bad skip --max-dropped 100%"), IsEmpty());
}

TEST_F(Failure, ADelayWithoutAClockGetsAWarning) {
  write("in.csv", "t\n2025-01-01\n");
  const std::string job = "run --input in.csv --agg count() --mode discarding --trigger repeat(delay(1s))";
  EXPECT_THAT(run(job).err, HasSubstr("delay() will never fire"));
  EXPECT_THAT(run(job + " --time t").err, Not(HasSubstr("never fire")));
}

TEST_F(Failure, AWrongJobIsRefusedWithTheRemedy) {
  for (const auto& [flags, remedy] : std::initializer_list<std::pair<std::string, std::string>>{
           {"--time t --window fixed:0s", "--window: "},
           {"--time t --window fixed:1m --window fixed:2m", "only once"},
           {"--window fixed:1m", "--time"},
           {"--watermark-delay 5s", "--time"},
           {"--time t --watermark-delay 5", "--watermark-delay: `5` is not a duration"},
           {"--time t --timezone Europe/Atlantis", "Europe/Atlantis"},
           {"--time t --time-range 2025-02-01..2025-01-01", "earlier time first"},
           {"--time t --window fixed:1m --watermark-delay 0s --lateness 1m --agg count()", "retracting"},
           {"--trigger count(2) --mode discarding --agg count()", "repeat"},
           {"--where {v >}", "--where: `v >`, column 4"},
           {"--agg summ(v)", "did you mean \"sum\""},
           {"--agg median(v)", "quantile(x, 0.5)"},
           {"--max-dropped 1", "1% or 100%"},
           {"--memory 512", "512MB"},
           {"--checkpoint-every 1s", "--state DIR"},
           {"--delivery at-least-once", "--state DIR"},
           {"--state s --delivery twice", "exactly-once or at-least-once"},
           {"--state s/ --bad-output ./s/bad.csv", "inside --state"},
           {"--state gs://bucket/s", "on this machine"},
           {"--agg sum", "count(), sum(price)"},
           {"--agg sum()", "sum(price)"},
           {"--agg quantile(v)", "0.99"},
           {"--agg min(_time)", "--time"},
           {"--agg pane=count()", "two columns"},
           {"--agg count() --having cuont>1", "did you mean \"count\""},
           {"--agg n=count() --having count()>1", "by its name, \"n\""},
           {"--agg {count(distinct v)}", "count_distinct(v)"},
           {"--key --agg count()", "--key: it needs a value"},
           {"--input gopher://x", "not a path"},
           {"--having v>1", "--where"},
           {"--agg count() --top 3", "--by"},
           {"--time t --window session:1m --agg count() --top 3 --by count", "session"},
           {"--trigger repeat(count(2)) --mode accumulating --agg count() --top 3 --by count",
            "--mode retracting"},
           {"--time t --dedupe v", "--dedupe-within"},
           {"--bad-output bad.txt", ".jsonl"},
           {"--threads 0", "--threads: expected a whole number from 1"},
           {"--input absent.csv", "absent.csv"},
           {"--widow fixed:1m", "did you mean --window"}}) {
    expect_refusal(wrong_usage, "in.csv", "t,v\n2025-01-01,1\n", flags, {remedy});
  }
  expect_failure(wrong_usage, "run", {"--input"});
  expect_failure(wrong_usage, "", {"run", "generate"});
  expect_failure(wrong_usage, "rn", {"did you mean run"});
}

TEST_F(Failure, WhatMaySurpriseIsSaidOnce) {
  write("in.csv", "t,v\n2025-01-01,x\n2025-01-01,y\n2025-01-01,1\n");
  const Outcome outcome =
      run("run --input in.csv --time t --max-future 5m --agg sum(v) --on-bad skip --output o.data");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(HasSubstr("no effect without --arrival"), HasSubstr("o.data as JSON Lines"),
                          HasSubstr("first in.csv, line 2: field \"v\""), HasSubstr("2 bad"),
                          HasSubstr("DROPPED 2 of 3"), HasSubstr("--bad-output")));
}

TEST_F(Failure, AFormatThatIsNotWrittenIsRefusedAndNothingElseSaid) {
  write("in.csv", "v\n1\n");
  const Outcome outcome = run("run --input in.csv --output o.orc");
  EXPECT_EQ(outcome.status, wrong_usage);
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr(".orc files are not written")));
}

TEST_F(Failure, NoOutputMayBeAnInputOrAnotherOutput) {
  write("in.csv", "v\n1\n");
  std::filesystem::create_symlink("in.csv", path("link.csv"));
  std::filesystem::create_hard_link(path("in.csv"), path("twin.data"));
  for (const std::string flags :
       {"in.csv --output ./in.csv", "in.csv --bad-output link.csv", "i*.csv --summary twin.data"}) {
    expect_failure(wrong_usage, "run --input " + flags, {"would overwrite the input in.csv"});
  }
  expect_failure(wrong_usage, "run --input in.csv --output new.csv --late-output ./new.csv",
                 {"are one file"});
  expect_failure(wrong_usage, "run --input in.csv --summary -", {"both go to standard output"});
  EXPECT_EQ(read("in.csv"), "v\n1\n");
  EXPECT_THAT(output_of("run --input in.csv --output /dev/null --bad-output /dev/null"), IsEmpty());
}

TEST_F(Failure, AnOutputThatCannotBeWrittenReplacesNoOther) {
  write("in.csv", "v\n1\n");
  write("kept.jsonl", "earlier");
  expect_failure(failed, "run --input in.csv --output /dev/full --summary kept.jsonl",
                 {"/dev/full", "disk is full"});
  expect_failure(failed, "run --input in.csv --output kept.jsonl --summary /dev/full",
                 {"/dev/full", "disk is full"});
  expect_failure(failed, "run --input in.csv --output kept.jsonl --summary absent/s.json",
                 {"absent/s.json", "directory"});
  EXPECT_EQ(read("kept.jsonl"), "earlier");
}

TEST_F(Failure, MessagesSpellOutControlCharacters) {
  write("\x1b[2J\n.csv", "v\n\x1b]0;title\a\xc2\x9b\n");
  const Outcome outcome = run("run --input *.csv --agg sum(v)");
  EXPECT_EQ(outcome.status, failed);
  EXPECT_THAT(outcome.err, HasSubstr("\\x1b[2J\\x0a.csv"));
  for (const auto* control : {"\x1b", "\a", "\xc2\x9b"}) EXPECT_THAT(outcome.err, Not(HasSubstr(control)));
}

TEST_F(Failure, AClosedPipeEndsTheRunQuietly) {
  output_of("generate --count 20000 --output clicks.jsonl");
  for (const auto* command : {"run --input clicks.jsonl", "generate --count 1000000000000"}) {
    Process process(*this, command);
    EXPECT_THAT(process.read_line(), HasSubstr("userId"));
    process.close_output();
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, IsEmpty());
  }
}

TEST_F(Failure, ASignalThatDrainsClosesTheOpenWindows) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Process process(*this,
                    "run --input - --time t --time-format s --window fixed:10s --watermark-delay 0s --agg "
                    "sum(t) --summary s.json --drain");
    process.send("{\"t\":1}\n{\"t\":12}\n");
    EXPECT_THAT(process.read_line(), HasSubstr("\"sum_t\":1,"));
    process.signal(signal);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(lines_of(outcome.out), ElementsAre(HasSubstr("\"sum_t\":12,")));
    EXPECT_THAT(read("s.json"), HasSubstr("\"interrupted\":true"));
  }
}

TEST_F(Failure, ASecondSignalStopsARunThatCannotDrain) {
  write("s.json", "earlier");
  // One record gives far more panes than the pipe holds, and nothing reads them.
  Process process(*this,
                  "run --input - --time t --time-format s --window sliding:10h/1s --watermark-delay 0s --agg "
                  "count() --summary s.json --drain");
  process.send("{\"t\":1}\n{\"t\":3}\n");
  EXPECT_THAT(process.read_line(), HasSubstr("count"));
  process.signal(SIGINT);
  process.wait_for_error("interrupt again");
  process.signal(SIGINT);
  process.wait_for_error("second signal");
  EXPECT_EQ(process.finish().status, 128 + SIGINT);
  EXPECT_EQ(read("s.json"), "earlier");
}

}  // namespace
}  // namespace tidemark::testing
