#include <filesystem>
#include <fstream>

#include "cli/broker.hpp"
#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string at_seconds(std::initializer_list<int> times) {
  std::string lines;
  for (const int time : times) lines.append("{\"t\":").append(std::to_string(time)).append("}\n");
  return lines;
}

class Incremental : public ProgramTest {
 protected:
  const std::string job =
      " --state s --watermark-delay 1s" + by_seconds + " --select count --output-format text";

  [[nodiscard]] Lines next_run() const { return output_of("run --input in-*.jsonl --incremental" + job); }
};

TEST_F(Incremental, EachRunReadsWhatIsNewAndLeavesItsWindowsOpen) {
  EXPECT_THAT(next_run(), IsEmpty());
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  EXPECT_THAT(next_run(), IsEmpty());
  write("in-2.jsonl", at_seconds({3, 12}));
  EXPECT_THAT(next_run(), ElementsAre("3"));
  write("in-0.jsonl", at_seconds({13, 22}));
  EXPECT_THAT(next_run(), ElementsAre("2"));
}

TEST_F(Incremental, FilesThatHaveBeenReadMayBeDeleted) {
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  std::filesystem::remove(path("in-1.jsonl"));
  EXPECT_THAT(next_run(), IsEmpty());
  write("in-2.jsonl", at_seconds({3, 12}));
  EXPECT_THAT(next_run(), ElementsAre("3"));
}

TEST_F(Incremental, AFileThatItsWriterHasOpenIsReadUpToItsLastWholeRecord) {
  std::ofstream writer(path("in-1.jsonl"));
  writer << at_seconds({1, 2}) << "{\"t\":1" << std::flush;
  write("in-2.jsonl", at_seconds({12}));
  EXPECT_THAT(next_run(), ElementsAre("2"));
  writer << "3}\n" << at_seconds({22}) << std::flush;
  EXPECT_THAT(next_run(), ElementsAre("2"));
}

TEST_F(Incremental, ALineWithoutAnEndWaitsUntilItsFileHasRested) {
  const std::string command = "run --input in.csv --incremental --state s --select b --output-format text";
  write("in.csv", "a,b\n1,10\n2,2");
  const Outcome first = run(command);
  EXPECT_EQ(first.out, "10\n");
  EXPECT_THAT(first.err, HasSubstr("left for the next run"));
  std::ofstream(path("in.csv"), std::ios::app) << "0\n3,30";
  EXPECT_THAT(output_of(command), ElementsAre("20"));
  std::filesystem::last_write_time(path("in.csv"),
                                   std::filesystem::file_time_type::clock::now() - std::chrono::hours{1});
  EXPECT_THAT(output_of(command), ElementsAre("30"));
  EXPECT_THAT(output_of(command), IsEmpty());
}

TEST_F(Incremental, NoFileIsReadAgainUnderAnotherName) {
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  expect_failure(failed, "run --input ./in-*.jsonl --incremental" + job, {"./in-1.jsonl was in-1.jsonl"});
  std::filesystem::rename(path("in-1.jsonl"), path("in-2.jsonl"));
  expect_failure(failed, "run --input in-*.jsonl --incremental" + job, {"in-2.jsonl was in-1.jsonl"});
  output_of("run --input in-2.jsonl --output in-1.jsonl.gz");
  std::filesystem::remove(path("in-2.jsonl"));
  expect_failure(failed, "run --input in-* --incremental" + job, {"in-1.jsonl.gz was in-1.jsonl"});
}

TEST_F(Incremental, AFileThatFailedARunMayBeTakenAway) {
  write("in-1.jsonl", at_seconds({1, 2, 3, 4}));
  write("in-2.jsonl", at_seconds({5}) + "{\n");
  expect_failure(failed, "run --input in-*.jsonl --incremental --rate 20 --checkpoint-every 1ms" + job,
                 {"in-2.jsonl"});
  write("in-3.jsonl", at_seconds({12}));
  std::filesystem::remove(path("in-2.jsonl"));
  // The record before the bad one counts if a checkpoint had it.
  EXPECT_THAT(next_run(), ElementsAre(::testing::AnyOf("4", "5")));
}

TEST_F(Incremental, AJobCanFinishWithoutItsFilesAndThenGoesNoFurther) {
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  std::filesystem::remove(path("in-1.jsonl"));
  EXPECT_THAT(output_of("run --input in-*.jsonl" + job), ElementsAre("2"));
  expect_failure(wrong_usage, "run --input in-*.jsonl --incremental" + job, {"has finished", "new state"});
}

TEST_F(Incremental, AFileThatWasReplacedIsRefused) {
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  write("in-1.jsonl", at_seconds({3, 4, 5}));
  expect_failure(failed, "run --input in-*.jsonl --incremental" + job, {"in-1.jsonl has been replaced"});
}

TEST_F(Incremental, RecordsThatComeARunTooLateAreKept) {
  write("in-1.jsonl", at_seconds({1, 12}));
  EXPECT_THAT(next_run(), ElementsAre("1"));
  write("in-2.jsonl", at_seconds({2}));
  EXPECT_THAT(next_run(), IsEmpty());
  EXPECT_THAT(output_of("run --input s/dropped/**/*.jsonl --select t --output-format text"),
              ElementsAre("2"));
}

TEST_F(Incremental, ARunWithoutTheFlagClosesTheLastWindows) {
  write("in-1.jsonl", at_seconds({1, 2}));
  EXPECT_THAT(next_run(), IsEmpty());
  write("in-2.jsonl", at_seconds({3}));
  EXPECT_THAT(output_of("run --input in-*.jsonl" + job), ElementsAre("3"));
}

TEST_F(Incremental, WhatCouldNotGoOnIsRefused) {
  expect_failure(wrong_usage, "run --input in-*.jsonl --incremental", {"--state DIR"});
  expect_failure(wrong_usage, "run --input in-*.jsonl --incremental --follow" + job, {"remove one"});
  expect_failure(wrong_usage, "run --input in-*.jsonl --incremental --state s" + by_seconds,
                 {"--watermark-delay"});
  expect_failure(wrong_usage, "run --input in-*.jsonl --incremental --output in-out.jsonl" + job,
                 {"its own output"});
}

class IncrementalTopic : public Incremental {
 protected:
  void SetUp() override {
    const std::optional<std::string> broker = shared_broker();
    if (!broker) GTEST_SKIP() << "there is no broker";
    topic = "kafka://" + *broker + '/' + name();
  }

  /// One key, so that they share a partition.
  void send(std::initializer_list<int> times) const {
    EXPECT_EQ(run("run --input - --select t --select k=1 --output-key k --output " + topic, at_seconds(times))
                  .status,
              0);
  }

  std::string topic;
};

TEST_F(IncrementalTopic, EachRunReadsTheNewMessages) {
  const std::string command = "run --incremental --input " + topic + job;
  send({1, 2});
  EXPECT_THAT(output_of(command), IsEmpty());
  EXPECT_THAT(output_of(command), IsEmpty());
  send({3, 12});
  EXPECT_THAT(output_of(command), ElementsAre("3"));
  send({13, 22});
  EXPECT_THAT(output_of(command), ElementsAre("2"));
}

TEST_F(IncrementalTopic, AWindowSpansTheBackfillAndTheLiveTopic) {
  write("in-1.jsonl", at_seconds({1, 2, 12}));
  EXPECT_THAT(next_run(), ElementsAre("2"));
  send({13, 14, 22});
  const Process live(*this, "run --idle-timeout 100ms --input " + topic + job);
  EXPECT_EQ(live.read_line(), "3");
}

}  // namespace
}  // namespace tidemark::testing
