#include <map>
#include <random>

#include "jobs/job_test.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;

class EmptyWindows : public JobTest {
 protected:
  Lines panes_of(const std::string& records, const std::string& flags) const {
    write("in.csv", records);
    const std::string job =
        "run --input in.csv --time t --time-format s --empty-windows --agg n=count() --output-format csv "
        "--select floor(seconds(window_start)) --select n " +
        flags;
    Lines lines = output_of(job);
    EXPECT_EQ(output_of(job + " --threads 3 --batch-size 1 --memory 1kB"), lines);
    if (!lines.empty()) lines.erase(lines.begin());
    return lines;
  }
};

TEST_F(EmptyWindows, LieBetweenEachKeysOwnFirstAndLast) {
  EXPECT_THAT(panes_of("k,t\na,45\nb,21\na,5\nb,31\n",
                       "--key k --window fixed:10s --select k --agg s=sum(t) --select s"),
              ElementsAre("0,1,a,5", "10,0,a,", "20,0,a,", "20,1,b,21", "30,0,a,", "30,1,b,31", "40,1,a,45"));
}

TEST_F(EmptyWindows, FollowTheCalendarAndTheSlide) {
  EXPECT_THAT(panes_of("t\n0\n7776000\n", "--window months:1"),
              ElementsAre("0,1", "2678400,0", "5097600,0", "7776000,1"));
  EXPECT_THAT(panes_of("t\n41\n1\n", "--window sliding:20s/10s"),
              ElementsAre("-10,1", "0,1", "10,0", "20,0", "30,1", "40,1"));
}

TEST_F(EmptyWindows, OfAStreamComeWithTheNextRecordAndCanBeCorrected) {
  EXPECT_THAT(panes_of("k,t\na,1\nb,45\na,46\na,33\na,12\n",
                       "--where {k='a'} --window fixed:10s --watermark-delay 0s --lateness 10s --mode "
                       "retracting --select timing --select pane"),
              ElementsAre("0,1,on_time,0,false", "10,0,on_time,0,false", "20,0,on_time,0,false",
                          "30,0,on_time,0,false", "30,0,on_time,0,true", "30,1,late,1,false",
                          "40,1,on_time,0,false"));
}

TEST_F(EmptyWindows, AStreamEndsWithTheRowsOfItsBatch) {
  std::mt19937 random{18};
  std::string records = "k,t\n";
  for (std::size_t i = 0; i < 300; ++i)
    records += std::to_string(random() % 20) + ',' + std::to_string(10 * i + random() % 200) + '\n';
  for (const std::string window : {"fixed:30s", "sliding:50s/20s"}) {
    const std::string job = "--key k --select k --window " + window;
    std::map<std::string, int> rows;
    for (const std::string& row : panes_of(records, job)) ++rows[row];
    for (const std::string& row :
         panes_of(records, job + " --watermark-delay 5s --lateness 200s --mode retracting"))
      rows[row.substr(0, row.rfind(','))] += row.ends_with("true") ? 1 : -1;
    for (const auto& [row, count] : rows) EXPECT_EQ(count, 0) << window << ": " << row;
  }
}

TEST_F(EmptyWindows, AWrongClockFillsNoGap) {
  EXPECT_THAT(panes_of("t\n1\n4000000000\n3\n", "--window fixed:1s"),
              ElementsAre("1,1", "2,0", "3,1", "4000000000,1"));
}

TEST_F(EmptyWindows, AreRefusedWhereTheyHaveNoMeaningOrWouldBeLate) {
  write_job("t\n1\n",
            "  days: {from: in, window: 'days:1', empty-windows: true, agg: n=count()}\n  out: {from: days, "
            "window: 'weeks:1', agg: mean(n)}");
  expect_failure(wrong_usage, "check job.yaml", {"steps.out", "would be late", "batch"});
  output_of("check job.yaml --set sources.in.watermark-delay=");
  const std::string job = "run --input in.csv --time t --time-format s --empty-windows ";
  expect_failure(wrong_usage, job + "--window session:1s --agg count()", {"among sessions"});
  expect_failure(wrong_usage, job + "--agg count()", {"fixed, sliding or calendar"});
  expect_failure(wrong_usage, job + "--window fixed:1s", {"add --agg"});
}

}  // namespace
}  // namespace tidemark::testing
