#include <librdkafka/rdkafka.h>

#include <csignal>
#include <memory>

#include "cli/broker.hpp"
#include "cli/fixture.hpp"
#include "tables/database.hpp"

namespace tidemark::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

/// Cases that never reach a broker.
class KafkaFlags : public ProgramTest {
 protected:
  ClosedPort port;
  std::string topic = "kafka://" + port.address() + "/t";
};

TEST_F(KafkaFlags, ThoseThatDoNotSuitTheInputAreRefusedWithTheRemedy) {
  write("in.csv", "t\n2025-01-01\n");
  const ClosedPort other;
  for (const auto& [flags, remedy] : std::initializer_list<std::pair<std::string, std::string>>{
           {"in.csv --start latest", "--where"},
           {"in.csv --stop latest", "--where"},
           {"in.csv --group t", "use --key"},
           {"in.csv --time t --idle-timeout 1s", "for live input"},
           {"in.csv --time t --idle-advance", "for live input"},
           {"in.csv --output-key t", "--output kafka://"},
           {"in.csv --kafka-option a=b", "need a topic"},
           {"in.csv --speed 2", "--time"},
           {"in.csv --rate 0", "above zero"},
           {"in.csv --status-every 0", "never"},
           {"in.csv --summary " + topic, "not a path"},
           {"in.csv --output " + topic + ",u", "one topic"},
           {"in.csv --agg count() --output-key cuont --output " + topic, "did you mean \"count\""},
           {"in.csv --input " + topic, "not both"},
           {"kafka://" + port.address(), "kafka://HOST:PORT/TOPIC"},
           {topic + " --input kafka://" + other.address() + "/t", "one cluster"},
           {topic + " --late-output " + topic, "its own output"},
           {topic + " --start 12", "--start: expected earliest, latest, committed"},
           {topic + " --start committed", "--group"},
           {topic + " --start -1h --stop -2h", "swap"},
           {topic + " --stop earliest", "--stop latest"},
           {topic + " --time-format ms", "--time"},
           {topic + " --format csv", "--pattern"},
           {topic + " --idle-advance --idle-timeout never", "remove one"},
           {topic + " --kafka-config absent.properties", "absent.properties"},
           {topic + " --kafka-option no.such=1", "no.such"},
           {topic + " --window fixed:1m --lateness 1m --mode accumulating --agg count() --top 1 --by count",
            "--mode retracting"}}) {
    expect_failure(wrong_usage, "run --input " + flags, {remedy});
  }
  expect_failure(wrong_usage, "generate --kafka-option a=b", {"kafka://HOST:PORT/TOPIC"});
}

TEST_F(KafkaFlags, NoMistakeRepeatsAPassword) {
  write("bad.properties", "sasl.password hunter2\n");
  for (const std::string& flags :
       Lines{"--kafka-option hunter2", "--kafka-option sasl.password hunter2",
             "--kafka-option sasl.password=my hunter2", "--kafka-option a=b sasl.password=hunter2",
             "--kafka-opton=sasl.password=hunter2", "sasl.password=hunter2",
             "--kafka-option sasl.pasword=hunter2", "--kafka-config sasl.password=hunter2",
             "--kafka-config bad.properties", "--input kafka://me:hunter2@" + port.address() + "/t",
             "--output kafka://me:hunter2@" + port.address() + "/t",
             "--output sasl://me:hunter2@" + port.address() + "/t"}) {
    const Outcome outcome = run("run --input " + topic + ' ' + flags);
    EXPECT_EQ(outcome.status, wrong_usage) << flags;
    EXPECT_THAT(outcome.err, AllOf(StartsWith("tidemark: "), Not(HasSubstr("hunter2")))) << flags;
  }
}

TEST_F(KafkaFlags, AnUnreachableBrokerFailsTheRunAndReplacesNoFile) {
  write("out.jsonl", "earlier");
  expect_failure(failed, "run --output out.jsonl --input " + topic, {port.address(), "broker is running"});
  EXPECT_EQ(read("out.jsonl"), "earlier");
}

class Kafka : public ProgramTest {
 protected:
  void SetUp() override {
    if (broker_.empty()) GTEST_SKIP() << "TIDEMARK_TEST_KAFKA names no broker";
  }

  /// The name of a topic or group that no other test has.
  std::string unique(const std::string& name) const { return Workspace::name() + '-' + name; }

  std::string topic(const std::string& name = "in") const {
    return "kafka://" + broker_ + '/' + unique(name);
  }

  /// Sends JSON records. They are keyed by `k`, or all alike if none has it.
  void send(const std::string& records, const std::string& name = "in") const {
    const std::string key = records.find("\"k\"") == std::string::npos ? "_file" : "k";
    output_of("run --input - --output-key " + key + " --output " + topic(name), records);
  }

  /// What a job over all that a topic now holds prints, as tab-separated text.
  Lines query(const std::string& flags, const std::string& name = "in") const {
    return output_of("run --stop latest --output-format text --input " + topic(name) + ' ' + flags);
  }

  /// For partition 0 of the topic, whatever its log holds.
  void commit_offset(const std::string& group, std::int64_t offset) const {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", broker_.c_str(), nullptr, 0);
    rd_kafka_conf_set(conf, "group.id", group.c_str(), nullptr, 0);
    const std::shared_ptr<rd_kafka_t> client(rd_kafka_new(RD_KAFKA_CONSUMER, conf, nullptr, 0),
                                             rd_kafka_destroy);
    const std::shared_ptr<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(1),
                                                                rd_kafka_topic_partition_list_destroy);
    rd_kafka_topic_partition_list_add(list.get(), unique("in").c_str(), 0)->offset = offset;
    wait_until([&] { return rd_kafka_commit(client.get(), list.get(), 0) == RD_KAFKA_RESP_ERR_NO_ERROR; });
  }

 private:
  std::string broker_ = shared_broker().value_or("");
};

TEST_F(Kafka, ACsvFileSentThroughEightPartitionsGivesThePanesOfTheFileRun) {
  output_of("generate --count 20000 --rate 5 --late 30% --late-by 1s..5m --output clicks.csv");
  output_of("run --input clicks.csv --output-key userId --output " + topic());
  ASSERT_EQ(query("--key _partition --agg count()").size(), 8U);

  const std::string job =
      " --time timestamp --key userId --window session:2m --agg sum(click) --agg max(page) --watermark-delay "
      "5m";
  const Lines expected = output_of("run --input clicks.csv" + job);
  ASSERT_GT(expected.size(), 1000U);
  EXPECT_TRUE(output_of("run --stop latest --input " + topic() + job) == expected);
}

TEST_F(Kafka, ACsvFileSentThroughOnePartitionAlsoGivesItsLatePanesAndDrops) {
  output_of("generate --count 20000 --rate 5 --late 30% --late-by 5m --output clicks.csv");
  output_of("run --input clicks.csv --output-key click --output " + topic());

  const std::string job =
      " --time timestamp --key userId --window session:2m --agg count() --lateness 3m --mode retracting";
  output_of("run --input clicks.csv --watermark-delay 5s --output file.jsonl --summary file.json" + job);
  output_of("run --input " + topic() + " --stop latest --output topic.jsonl --summary topic.json" + job);
  ASSERT_THAT(read("file.json"), ContainsRegex(R"("late":[1-9].*"retractions":[1-9])"));
  EXPECT_TRUE(read("topic.jsonl") == read("file.jsonl"));
  const auto counts = [&](const std::string& name) {
    return read(name).substr(0, read(name).find("largest_leap"));
  };
  EXPECT_EQ(counts("topic.json"), counts("file.json"));
}

TEST_F(Kafka, GeneratedClicksAreKeyedByUserAndTimedByKafka) {
  output_of("generate --count 500 --users 40 --rate 5000 --speed 1 --start now --output " + topic());
  EXPECT_THAT(query("--where {_key = userId and _time = _kafka_time and _topic = '" + unique("in") +
                    "'} --agg count()"),
              ElementsAre("\t\t500\ton_time\t0"));
  EXPECT_THAT(query("--key userId --agg n=count_distinct(_partition) --having n>1"), IsEmpty());
  EXPECT_THAT(query("--window days:1 --agg count()"), Not(IsEmpty()));
}

TEST_F(Kafka, ATrackersEventsAreKeyedByTheirAnonymousId) {
  output_of("generate --shape tracker --count 500 --output " + topic());
  EXPECT_THAT(query("--where {_key = anonymousId} --agg count()"), ElementsAre("\t\t500\ton_time\t0"));
}

TEST_F(Kafka, SeveralTopicsAreOneStream) {
  send("{\"t\":1}\n{\"t\":21}\n", "a");
  send("{\"t\":2}\n{\"t\":12}\n", "b");
  const Lines panes = query("--input " + topic("b") + by_seconds, "a");
  EXPECT_THAT(panes, ElementsAre(HasSubstr("\t2\t"), HasSubstr("\t1\t"), HasSubstr("\t1\t")));
  EXPECT_EQ(query(by_seconds, "a," + unique("b")), panes);
}

TEST_F(Kafka, StartAndStopChooseTheRange) {
  send("{\"t\":1}\n{\"t\":2}\n");
  const Lines all{"\t\t3\ton_time\t0"};
  EXPECT_EQ(query("--start -1d --agg sum(t)"), all);
  EXPECT_THAT(query("--start latest --agg sum(t)"), IsEmpty());
  EXPECT_THAT(output_of("run --stop -1d --input " + topic()), IsEmpty());

  const std::string resume = "--select t --start committed --group " + unique("group");
  EXPECT_THAT(query(resume), ::testing::UnorderedElementsAre("1", "2"));
  send("{\"t\":4}\n");
  EXPECT_THAT(query(resume), ElementsAre("4"));
}

TEST_F(Kafka, AGroupsOffsetBeyondTheLogIsAnErrorThatAnotherStartCures) {
  send("{\"t\":1}\n");
  commit_offset(unique("group"), 9);
  const std::string job = "run --select t --stop latest --input " + topic() + " --group " + unique("group");
  expect_failure(failed, job + " --start committed",
                 {unique("in") + "[0] ends at offset", "another --start"});
  EXPECT_THAT(output_of(job + " --start earliest"), ElementsAre(R"({"t":1})"));
  EXPECT_THAT(output_of(job + " --start committed"), IsEmpty());
}

TEST_F(Kafka, ResultsAreKeyedAsTheJobIsUnlessAKeyIsGiven) {
  const std::string records = "{\"user\":{\"id\":\"ann\"},\"v\":7}\n";
  output_of("run --input - --key user.id --agg sum(v) --output " + topic("by-job"), records);
  output_of("run --input - --key user.id --agg sum(v) --output-key sum_v --output " + topic("given"),
            records);
  output_of("run --input - --output-key user.id --output " + topic("nested"), records);
  EXPECT_THAT(query("--key _key --agg sum(sum_v)", "by-job"), ElementsAre(StartsWith("ann\t\t\t7")));
  EXPECT_THAT(query("--key _key --agg count()", "given"), ElementsAre(StartsWith("7\t")));
  EXPECT_THAT(query("--key _key --agg sum(v)", "nested"), ElementsAre(StartsWith("ann\t\t\t7")));
}

TEST_F(Kafka, LateAndBadRecordsGoToTopicsWithTheirPlace) {
  send(R"({"k":"a","t":1}
{"k":"a","t":30}
{"k":"a","t":"soon"}
{"k":"a","t":2}
)");
  const std::string partition = query("--key _partition --agg count()").at(0).substr(0, 1);
  EXPECT_EQ(query(by_seconds + " --late-output " + topic("late") + " --bad-output " + topic("bad")).size(),
            2U);
  EXPECT_THAT(
      output_of("run --stop latest --where {_key = 'a'} --input " + topic("late")),
      ElementsAre(AllOf(StartsWith(R"({"k":"a","t":2,"_topic":")" + unique("in") + R"(","_partition":)" +
                                   partition + R"(,"_offset":3,"_key":"a","_kafka_time":"2)"),
                        HasSubstr(R"("_watermark":"1970-01-01T00:00:25.000Z")"))));
  EXPECT_THAT(output_of("run --stop latest --input " + topic("bad")),
              ElementsAre(AllOf(StartsWith(R"({"topic":")" + unique("in") + R"(","partition":)" + partition +
                                           R"(,"offset":2,"reason":)"),
                                HasSubstr(R"("record":"{\"k\":\"a\",\"t\":\"soon\"}")"))));
}

TEST_F(Kafka, BadMessagesAreSkippedAndLoggedUnlessTheyShouldStopTheRun) {
  std::string lines = "{\"t\":1}\n";
  for (int i = 0; i < 12; ++i) lines += "{\"t\":\n";
  output_of("run --input - --format text --output-format text --output " + topic(), lines);
  const std::string job = "run --agg sum(t) --stop latest --input " + topic();
  const Outcome outcome = run(job);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("\"sum_t\":1,"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("only counted"), HasSubstr("12 bad")));
  EXPECT_THAT(lines_of(outcome.err),
              ::testing::Contains(ContainsRegex("^skipping .*, offset [0-9]+: ")).Times(10));
  expect_failure(failed, job + " --on-bad stop", {unique("in"), ", offset ", "--on-bad skip"});
}

TEST_F(Kafka, AnotherProgramsTransactionalIdIsIgnored) {
  output_of("run --input - --kafka-option transactional.id=theirs --output " + topic(), "{\"t\":1}\n");
  EXPECT_THAT(query("--select t"), ElementsAre("1"));
}

TEST_F(Kafka, AMissingTopicIsNamed) {
  expect_failure(wrong_usage, "run --input " + topic(), {"has no topic", unique("in")});
}

TEST_F(Kafka, TheStatusNamesThePartitionThatHoldsTheWatermarkAndASignalClosesWindows) {
  send("{\"t\":1}\n{\"t\":30}\n");
  Process process(*this, "run --status-every 10ms --idle-timeout never --input " + topic() + by_seconds);
  process.wait_for_error("2 records");
  EXPECT_THAT(lines_of(process.errors_so_far()).back(),
              StartsWith("no watermark yet, held by " + unique("in") + '['));
  process.signal(SIGTERM);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(lines_of(outcome.out).size(), 2U);
}

TEST_F(Kafka, PanesAppearWhileTheRunGoesOnOnceEmptyPartitionsAreIdle) {
  send("{\"t\":1}\n{\"t\":30}\n");
  const Process process(*this,
                        "run --status-every 10ms --idle-timeout 100ms --input " + topic() + by_seconds);
  EXPECT_THAT(process.read_line(), HasSubstr("\"window_end\":\"1970-01-01T00:00:10.000Z\""));
  process.wait_for_error("watermark 1970-01-01T00:00:25.000Z, all input idle");
  send("{\"t\":45}\n");
  EXPECT_THAT(process.read_line(), HasSubstr("\"window_end\":\"1970-01-01T00:00:40.000Z\""));
}

TEST_F(Kafka, AJobFileKeepsATableOfSessionsRightThroughAKill) {
  TestDatabase database(Dbms::sqlite);
  database.query("CREATE TABLE visits (user text, window_start text, window_end text, clicks integer)");
  write("job.yaml", R"(
run: {state: state, checkpoint-every: 20ms}
sources: {clicks: {time: t, time-format: s, watermark-delay: 0s, idle-timeout: 100ms}}
steps:
  visits: {from: clicks, key: user, window: "session:10s", lateness: 1h, mode: retracting, agg: clicks=count()}
sinks: {table: {from: visits, table: visits}})");
  const auto run_until = [&](const Lines& rows) {
    const Process killed(*this, "run job.yaml --set sources.clicks.input=" + topic() +
                                    " --set sinks.table.output=" + database.uri());
    wait_until(
        [&] { return database.query("SELECT user, unixepoch(window_end), clicks FROM visits") == rows; });
  };
  send("{\"user\":\"a\",\"t\":0}\n{\"user\":\"a\",\"t\":15}\n{\"user\":\"b\",\"t\":30}\n");
  run_until({"a|10|1", "a|25|1"});
  send("{\"user\":\"a\",\"t\":8}\n{\"user\":\"c\",\"t\":50}\n");
  run_until({"a|25|3", "b|40|1"});
}

TEST_F(Kafka, IdleAdvanceClosesTheLastWindow) {
  send("{\"t\":9}\n");
  const Process process(
      *this, "run --idle-timeout 100ms --idle-advance --watermark-delay 0s --input " + topic() + by_seconds);
  EXPECT_THAT(process.read_line(), HasSubstr("\"count\":1,\"timing\":\"on_time\""));
}

TEST_F(Kafka, AMisspeltFieldIsReportedAtTheFirstRecord) {
  send("{\"price\":1}\n");
  const Process process(*this, "run --window days:1 --agg sum(prize) --output out.jsonl --input " + topic());
  process.wait_for_error("did you mean \"price\"");
  EXPECT_THAT(process.errors_so_far(), HasSubstr("out.jsonl appears when the run ends"));
}

}  // namespace
}  // namespace tidemark::testing
