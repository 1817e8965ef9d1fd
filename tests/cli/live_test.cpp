#include <csignal>
#include <fstream>

#include "cli/broker.hpp"
#include "cli/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string with_early_panes =
    by_seconds + " --trigger watermark(early=delay(20ms)) --mode accumulating";

class Live : public ProgramTest {
 protected:
  void append(const std::string& name, std::string_view text) const {
    std::ofstream(path(name), std::ios::app) << text;
  }

  /// The output up to and with the next line that has `part`.
  static std::string read_until(const Process& process, std::string_view part) {
    std::string lines;
    while (lines.find(part) == std::string::npos) {
      const std::string line = process.read_line();
      if (line.empty()) throw std::runtime_error("the run has ended: " + process.errors_so_far());
      lines += line + '\n';
    }
    return lines;
  }

  /// The rest of the output, once a signal has ended the run.
  static std::string interrupt(Process& process) {
    process.signal(SIGINT);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  void expect_replays(const std::string& job, const std::string& expected) const {
    for (const auto* flags : {"", " --threads 1 --batch-size 1", " --threads 3 --speed 1000000"})
      EXPECT_EQ(output_of("run --input live.rec" + job + flags), lines_of(expected)) << flags;
  }
};

TEST_F(Live, AFollowedFileGivesPanesAsItGrowsAndItsRecordingGivesThemAgain) {
  write("in.jsonl", "{\"t\":1}\n");
  Process process(*this, "run --input in.jsonl --follow --record live.rec" + with_early_panes);
  std::string live = read_until(process, R"("count":1,"timing":"early")");
  append("in.jsonl", "{\"t\":2}\n{\"t\":");
  live += read_until(process, R"("count":2,"timing":"early")");
  append("in.jsonl", "15}\n");
  live += read_until(process, R"("count":2,"timing":"on_time")");
  live += interrupt(process);

  expect_replays(with_early_panes, live);
  EXPECT_THAT(output_of("run --input live.rec --window days:1 --time t --time-format s --agg sum(t)"),
              ElementsAre(HasSubstr("\"sum_t\":18,")));
}

TEST_F(Live, TheLiveCommandReplaysWithOnlyItsInputChanged) {
  write("in.csv", "t,a-b\n9,4\n");
  const std::string job =
      by_seconds + " --agg sum(a-b) --follow --idle-timeout 10ms --idle-advance --watermark-delay 0s";
  Process process(*this, "run --input in.csv --record live.rec" + job);
  std::string live = read_until(process, R"(:4,"timing":"on_time")");
  live += interrupt(process);

  const Outcome replay = run("run --input live.rec" + job);
  EXPECT_EQ(replay.out, live);
  EXPECT_THAT(replay.err, HasSubstr("plays as it was taken"));
}

TEST_F(Live, AReplayNamesTheSplitThatHoldsTheWatermark) {
  write("a.jsonl", "{\"t\":1}\n{\"t\":900}\n{\"t\":9000}\n");
  write("b.jsonl", "{\"t\":2}\n{\"t\":800}\n{\"t\":8000}\n");
  output_of("run --input *.jsonl --watermark-delay 0s --record live.rec" + by_seconds);
  const Process replay(
      *this, "run --input live.rec --watermark-delay 0s --speed 1 --status-every 10ms" + by_seconds);
  replay.wait_for_error("held by a.jsonl");
}

TEST_F(Live, AMisspeltFieldOfAFollowedFileIsReportedAtOnce) {
  write("in.jsonl", "{\"t\":1,\"user\":\"ann\"}\n");
  const Process process(*this, "run --input in.jsonl --follow --key usr" + by_seconds);
  process.wait_for_error("did you mean \"user\"");
  EXPECT_THAT(process.errors_so_far(), HasSubstr("WARNING: so far no record has a field \"usr\""));
}

TEST_F(Live, WrongFlagsAreRefusedAndLeaveNoRecording) {
  write("in.jsonl", "{\"t\":1}\n");
  write("s.avsc", R"({"type":"record","name":"R","fields":[]})");
  output_of("run --input in.jsonl --record live.rec");
  const ClosedPort port;
  const std::string topic = "kafka://" + port.address() + "/t";
  for (const auto& [flags, remedy] : std::initializer_list<std::pair<std::string, std::string>>{
           {"in.jsonl --record live.rec", "live.rec"},
           {"in.jsonl --record in.jsonl", "overwrite the input"},
           {"in.jsonl --record new --output new", "one file"},
           {"in.jsonl --record -", "directory"},
           {"in.jsonl --record new --window fixed:1m", "--time"},
           {"in.jsonl --record-keep 1d", "--record PATH"},
           {"in.jsonl --input live.rec", "give no other"},
           {"in.jsonl --schema-registry http://" + port.address(), "holds its own"},
           {"in.jsonl --output-format avro", "jsonl, csv, text or parquet"},
           {topic + " --follow", "live already"},
           {topic + " --format avro", "--schema-registry URL or --avro-schema FILE"},
           {topic + " --avro-schema absent.avsc", "absent.avsc"},
           {topic + " --avro-schema s.avsc --format jsonl", "remove --format"}}) {
    expect_failure(wrong_usage, "run --input " + flags, {remedy});
  }
  EXPECT_THAT(files(), ElementsAre("in.jsonl", "live.rec", "s.avsc"));
}

class LiveKafka : public Live {
 protected:
  void SetUp() override {
    if (!shared_broker()) GTEST_SKIP() << "TIDEMARK_TEST_KAFKA is not set, so a broker may not be at hand";
  }

  std::string shared_topic() const { return "kafka://" + shared_broker().value_or("") + '/' + name(); }
};

TEST_F(LiveKafka, ARunWithEarlyPanesIdlePartitionsAndABrokerRestartReplaysToTheSameBytes) {
  const OwnBroker broker;
  const std::string topic = "kafka://" + broker.address("plaintext") + "/clicks";
  const auto send_at = [&](int second) {
    std::string records;
    for (const std::string user : {"ann", "bob", "cy", "dee"})
      records += R"({"user":")" + user + R"(","t":)" + std::to_string(second) + "}\n";
    output_of("run --input - --output-key user --output " + topic, records);
  };
  send_at(1);
  const std::size_t busy =
      output_of("run --stop latest --key _partition --agg count() --input " + topic).size();
  ASSERT_THAT(busy, AllOf(::testing::Gt(1U), ::testing::Lt(8U)));

  const std::string job = with_early_panes + " --key user --late-output late.jsonl --max-dropped 0%";
  Process process(*this, "run --record live.rec --idle-timeout 300ms --status-every 10ms --input kafka://" +
                             broker.address("sasl") + "/clicks --kafka-config " +
                             broker.properties_file("sasl") + job);
  std::string live = read_until(process, R"("count":1,"timing":"early")");
  process.wait_for_error("all input idle");
  broker.restart();
  send_at(2);
  process.wait_for_error("; 8 records");
  live += read_until(process, R"("count":2,"timing":"early")");
  send_at(15);
  live += read_until(process, R"("count":2,"timing":"on_time")");
  process.wait_for_error("; 12 records");
  live += interrupt(process);

  EXPECT_THAT(lines_of(live), ::testing::Contains(HasSubstr(R"("count":2,"timing":"on_time")")).Times(4));
  expect_replays(job, live);

  const std::string properties = read_file(broker.properties_file("sasl"));
  const std::string password = lines_of(properties.substr(properties.rfind('=') + 1)).at(0);
  EXPECT_THAT(process.errors_so_far(), AllOf(HasSubstr("12 accepted"), Not(HasSubstr(password))));
}

TEST_F(LiveKafka, AvroMessagesAreReadAndReplayedWithTheirSchema) {
  const std::string topic = shared_topic();
  write("s.avsc", R"({"type":"record","name":"R","fields":[{"name":"n","type":"long"}]})");
  // Avro writes 33 and 34 as the bytes `B` and `D`.
  output_of("run --input - --format text --output-format text --output " + topic, "B\nD\n");
  const std::string job = " --avro-schema s.avsc --agg sum(n)";
  const Lines live = output_of("run --stop latest --record live.rec --input " + topic + job);
  EXPECT_THAT(live, ElementsAre(HasSubstr("\"sum_n\":67,")));
  EXPECT_EQ(output_of("run --input live.rec" + job), live);
  expect_failure(wrong_usage, "run --input live.rec", {"--avro-schema"});
}

TEST_F(LiveKafka, ASignalEndsTheWaitForARegistryWhosePasswordIsNeverShown) {
  const std::string topic = shared_topic();
  // A CSV line can start with the zero byte of a registry's prefix.
  output_of("run --input - --key m --agg count() --output-format csv --output " + topic,
            R"({"m":"\u0000AAAA"})");
  const ClosedPort registry;
  Process process(*this, "run --output out.jsonl --input " + topic + " --schema-registry http://me:hunter2@" +
                             registry.address());
  process.wait_for_error(registry.address());
  process.signal(SIGTERM);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("interrupted after 0 records"), Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace tidemark::testing
