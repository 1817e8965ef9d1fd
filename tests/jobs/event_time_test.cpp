#include "jobs/job_test.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;

class EventTime : public JobTest {
 protected:
  /// Of the one record, which must be the same from a file and from a pipe.
  std::string time_of(const std::string& records, const std::string& flags) const {
    write("in.csv", records);
    const std::string job = " --format csv --output-format text --select _time " + flags;
    const Lines lines = output_of("run --input in.csv" + job);
    EXPECT_EQ(output_of("run --input -" + job, records), lines);
    return lines.empty() ? "" : lines.front();
  }
};

TEST_F(EventTime, MayBeAnExpression) {
  const std::string noon = "2024-05-01T12:00:00.000Z";
  EXPECT_EQ(time_of("date,time\n2024-05-01,12:00\n", "--time {date || ' ' || time}"), noon);
  EXPECT_EQ(time_of("d,t\n01.05.2024,1400\n",
                    "--time {concat(d, t)} --time-format %d.%m.%Y%H%M --timezone Europe/Vienna"),
            noon);
  EXPECT_EQ(time_of("a,b\n,1714564800\n", "--time coalesce(a,b) --arrival {b + 5}"), noon);
  write("in.csv", "minutes\n28576080\n");
  EXPECT_THAT(output_of("run --input in.csv --output-format text --select _time --time minutes/1*60"),
              ElementsAre(noon));
}

TEST_F(EventTime, AFieldOfThatExactNameWins) {
  for (const std::string name : {"event-time", "Date/Time", "time(s)", "Time (UTC+1)", "Time [s]"})
    EXPECT_EQ(time_of("event,time," + name + "\n2,1,1714564800\n", "--time {" + name + '}'),
              "2024-05-01T12:00:00.000Z")
        << name;
}

TEST_F(EventTime, AMistakeInItsExpressionHasItsPlace) {
  write("in.jsonl", "{\"date\":\"2024-05-01\",\"n\":1}\n{\"date\":\"2024-05-01\",\"n\":\"x\"}\n");
  expect_failure(wrong_usage, "run --input in.jsonl --time {dtae || ' 10:00'}",
                 {"--time", "column 1", "did you mean \"date\""});
  expect_failure(wrong_usage, "run --input in.jsonl --time lowr(date)", {"did you mean \"lower\""});
  write("in.csv", "d,h\n2024-05-01,\n");
  expect_failure(failed, "run --input in.csv --time {d || ' ' || h}",
                 {"in.csv, line 2", "every record needs one"});
  expect_failure(failed, "run --input in.jsonl --time {time(date) + n}", {"in.jsonl, line 2", "\"n\""});
}

TEST_F(EventTime, AChangedColumnDoesNotSeemToMoveTheWindows) {
  write_job("t\n1\n",
            "  early: {from: in, select: [_time=_time + 1h]}\n  out: {from: early, window: 'fixed:1h', agg: "
            "count()}");
  expect_failure(wrong_usage, "check job.yaml",
                 {"steps.out.window", "_time has been given another value", "`time`"});
  const std::string job = "run --input in.csv --time t --time-format s --derive _time=_time+1h ";
  expect_failure(wrong_usage, job + "--window fixed:1h --agg count()", {"_time", "--time"});
  expect_failure(wrong_usage, job + "--agg first(t)", {"_time", "--time"});
  expect_failure(wrong_usage, job + "--dedupe t --dedupe-within 1s", {"_time", "--time"});
  EXPECT_THAT(output_of(job + "--select _time --output-format text"),
              ElementsAre("1970-01-01T01:00:01.000Z"));
}

}  // namespace
}  // namespace tidemark::testing
