#include <random>

#include "cli/broker.hpp"
#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string three_batches = R"({"app":"a","id":7,"batch":[{"t":1,"id":1},{"t":12,"id":2}]}
{"app":"b","id":8,"batch":[]}
{"app":"c","id":9,"batch":[{"t":13,"id":3},{"t":2,"id":4},{"t":3,"id":5}]}
)";

const std::string counts_by_app =
    " --unnest batch --key app" + by_seconds + " --select app --select count --output-format text";

using Unnest = ProgramTest;

TEST_F(Unnest, EachItemIsARecordWithItsOwnTime) {
  write("in.jsonl", three_batches);
  EXPECT_THAT(output_of("run --input in.jsonl" + counts_by_app), ElementsAre("a\t1", "c\t2", "a\t1", "c\t1"));
}

TEST_F(Unnest, AnItemsFieldHidesTheEnvelopesWhichStaysInReach) {
  write("in.jsonl", three_batches);
  EXPECT_THAT(output_of("run --input in.jsonl --unnest batch --where {id < 4} --select id --select "
                        "_envelope.id --select _line --output-format text"),
              ElementsAre("1\t7\t1", "2\t7\t1", "3\t9\t3"));
}

TEST_F(Unnest, APathLeadsThroughSeveralLists) {
  EXPECT_THAT(output_of("run --input - --unnest a.b --select x --select y --select z --output-format text",
                        R"({"x":1,"a":[{"y":2,"b":[{"z":3},{"z":4}]},{"y":5,"b":[{"z":6}]}]})"),
              ElementsAre("1\t2\t3", "1\t2\t4", "1\t5\t6"));
}

TEST_F(Unnest, EachLevelKeepsAFieldOfTheSameName) {
  write("in.jsonl", R"({"id":1,"r":[{"id":2,"q":[{"id":3},{"z":4}]},{"q":[{"id":5}]}]})");
  EXPECT_THAT(output_of("run --input in.jsonl --unnest r.q"),
              ElementsAre(R"({"id":3,"_envelope":{"id":2,"_envelope":{"id":1}}})",
                          R"({"z":4,"id":2,"_envelope":{"_envelope":{"id":1}}})",
                          R"({"id":5,"_envelope":{"id":1}})"));
  EXPECT_THAT(output_of("run --input in.jsonl --unnest r.q --select a=id --select b=_envelope.id --select "
                        "c=_envelope._envelope.id --output-format text"),
              ElementsAre("3\t2\t1", "2\t2\t1", "5\t1\t1"));
}

/// After its length, as Avro writes that.
std::string avro_bytes(const std::string& bytes) {
  std::string length;
  std::size_t rest = 2 * bytes.size();
  for (; rest > 127; rest /= 128) length += static_cast<char>(128 + rest % 128);
  return length + static_cast<char>(rest) + bytes;
}

TEST_F(Unnest, AnAvroTimeOutOfRangeSpoilsOnlyTheItemsThatUseIt) {
  const std::string schema = R"({"type":"record","name":"r","fields":[
      {"name":"until","type":{"type":"long","logicalType":"timestamp-millis"}},
      {"name":"b","type":{"type":"array","items":"int"}}]})";
  const std::string sync(16, 's');
  const std::string largest_long = "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01";
  write("in.avro", "Obj\x01\x02" + avro_bytes("avro.schema") + avro_bytes(schema) + '\0' + sync + '\x02' +
                       avro_bytes(largest_long + "\x04\x02\x04" + '\0') + sync);
  EXPECT_THAT(output_of("run --input in.avro --unnest b --select b --output-format text"),
              ElementsAre("1", "2"));
  expect_failure(failed, "run --input in.avro --unnest b --select until", {"until", "out of range"});
}

TEST_F(Unnest, AMisspeltListFailsWithTheNearestName) {
  write("in.jsonl", three_batches);
  expect_failure(wrong_usage, "run --input in.jsonl --unnest btach --select app", {"btach", "batch"});
}

TEST_F(Unnest, ABadItemIsKeptAloneAndItsNeighboursCount) {
  write("in.jsonl", R"({"app":"a","batch":[{"t":1},{"t":"soon"},{"t":2}]})");
  EXPECT_THAT(output_of("run --input in.jsonl --bad-output bad.jsonl" + counts_by_app), ElementsAre("a\t2"));
  EXPECT_THAT(lines_of(read("bad.jsonl")),
              ElementsAre(HasSubstr(R"("record":"{\"t\":\"soon\",\"app\":\"a\"}")")));
}

TEST_F(Unnest, WhatJsonHasNoMeaningForSpoilsOnlyTheItemsThatUseIt) {
  write(
      "in.jsonl",
      R"({"x":NaN,"batch":[{"n":1,"y":"\ud83d","z":[-Infinity,1e999]},{"n":Infinity},{"n":"\ud83d"},{"n":2}]})");
  const Outcome outcome =
      run("run --input in.jsonl --unnest batch --on-bad skip --select n --output-format text");
  EXPECT_EQ(outcome.out, "1\n2\n");
  EXPECT_THAT(outcome.err, HasSubstr("2 bad"));
}

TEST_F(Unnest, EachLateItemOfOneRecordIsKept) {
  write("in.jsonl", three_batches);
  EXPECT_THAT(output_of("run --input in.jsonl --watermark-delay 0s --late-output late.jsonl" + counts_by_app),
              ElementsAre("a\t1", "a\t1", "c\t1"));
  EXPECT_THAT(output_of("run --input late.jsonl --select id --select app --output-format text"),
              ElementsAre("4\tc", "5\tc"));
}

TEST_F(Unnest, ARecordingHasEachRecordOnceAndReplaysItsItems) {
  write("in.jsonl", three_batches);
  const std::string job =
      " --watermark-delay 0s --lateness 1m --mode discarding --batch-size 1" + counts_by_app;
  const Lines live = output_of("run --input in.jsonl --record r" + job);
  EXPECT_THAT(live, ElementsAre("a\t1", "c\t2", "a\t1", "c\t1"));
  EXPECT_EQ(output_of("run --input r" + job), live);
  EXPECT_THAT(output_of("run --input r --select id --output-format text"),
              ElementsAre("1", "2", "3", "4", "5"));
}

/// Lists of many lengths, whose items are on time, late, bad or from a wrong clock.
std::string random_batches() {
  std::mt19937 random(7);
  std::string lines;
  for (int second = 100; second < 2'000; ++second) {
    lines += R"({"app":"a","batch":[)";
    for (auto left = random() % 8; left > 0; --left) {
      const auto fate = random() % 200;
      const int time = fate == 1 ? 90'000'000 : second - static_cast<int>(fate % 5 == 0) * 40;
      lines.append("{\"t\":")
          .append(fate == 0 ? "\"x\"" : std::to_string(time))
          .append(left > 1 ? "}," : "}");
    }
    lines += "]}\n";
  }
  return lines;
}

TEST_F(Unnest, BatchSizesAndReplaysGiveTheSameResultsAndDrops) {
  write("in.jsonl", random_batches());
  const auto results_of = [&](const std::string& flags) {
    Lines lines = output_of("run --watermark-delay 5s --late-output l.jsonl --bad-output b.jsonl " + flags +
                            counts_by_app);
    lines.insert(lines.end(), {read("l.jsonl"), read("b.jsonl")});
    return lines;
  };
  const Lines expected = results_of("--input in.jsonl --record r");
  ASSERT_GT(lines_of(read("l.jsonl")).size(), 500U);
  for (const std::string size : {"1", "7", "100"}) {
    EXPECT_EQ(results_of("--input in.jsonl --batch-size " + size), expected);
    EXPECT_EQ(results_of("--input r --batch-size " + size), expected);
  }
}

TEST_F(Unnest, AWrongClockIsNamedWithoutItsNeighbours) {
  std::string lines;
  for (int second = 1; second < 50; ++second) {
    lines.append(R"({"batch":[{"t":)").append(std::to_string(second));
    lines += second == 20 ? "},{\"t\":90000000},{\"t\":20}]}\n" : "}]}\n";
  }
  const Outcome outcome = run("run --input - --unnest batch --watermark-delay 1s" + by_seconds, lines);
  EXPECT_THAT(outcome.err, HasSubstr("number 1: standard input, line 20: 1972-11-07"));
  EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("number 2")));
}

TEST_F(Unnest, FilesThatBeginWithABadItemReplayInTheSameOrder) {
  write("a.jsonl", R"({"app":"a","batch":[{"t":"x"},{"t":25},{"t":26}]})");
  write("b.jsonl", "{\"app\":\"b\",\"batch\":[{\"t\":1}]}\n{\"app\":\"b\",\"batch\":[{\"t\":12}]}\n");
  const std::string job =
      " --watermark-delay 0s --on-bad skip --trigger {watermark(early=count(1))} --mode accumulating" +
      counts_by_app;
  const Lines live = output_of("run --input *.jsonl --record r" + job);
  ASSERT_GE(live.size(), 3U);
  EXPECT_EQ(output_of("run --input r" + job), live);
}

class UnnestTopic : public ProgramTest {
 protected:
  void SetUp() override {
    const std::optional<std::string> broker = shared_broker();
    if (!broker) GTEST_SKIP() << "there is no broker";
    topic = "kafka://" + *broker + '/' + name();
  }

  void send(const std::string& lines) const {
    EXPECT_EQ(
        run("run --input - --format text --select line --output-format text --output " + topic, lines).status,
        0);
  }

  std::string topic;
};

TEST_F(UnnestTopic, MessagesAreUnnestedLiveAndInAReplay) {
  send(three_batches);
  const std::string job = " --watermark-delay 1m" + counts_by_app;
  const Lines live = output_of("run --stop latest --record r --input " + topic + job);
  EXPECT_THAT(live, ::testing::UnorderedElementsAre("a\t1", "c\t2", "a\t1", "c\t1"));
  EXPECT_EQ(output_of("run --input r" + job), live);
}

TEST_F(UnnestTopic, AMessageMayHoldSeveralObjects) {
  send("{\"n\":1}\n{\"n\":2}{\"n\":3}\n[{\"n\":4},{\"n\":5}]\n[]\n{\"n\":6}\n");
  const Outcome outcome =
      run("run --stop latest --agg sum(n) --agg count() --output-format text --select sum_n --select count "
          "--input " +
          topic);
  EXPECT_EQ(outcome.out, "21\t6\n") << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("0 bad"));
}

}  // namespace
}  // namespace tidemark::testing
