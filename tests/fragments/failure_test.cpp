#include <filesystem>

#include "cli/broker.hpp"
#include "fragments/fixture.hpp"

namespace tidemark::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Fault : public FragmentTest {
 protected:
  Fault() { write("in.jsonl", records); }

  Cluster cluster_for(const std::string& step, const std::string& input = "in.jsonl") const {
    return {plan_of("sources: {in: {input: '${HERE}/" + input +
                    "', time: t, time-format: s}}\n"
                    "steps: {counts: {from: in, key: user, " +
                    step + "}}\nsinks: {out: {from: counts}}"),
            2, 1};
  }

  /// The first that the source sends, which is for the stage's first subtask.
  static std::string first_packet(Cluster& cluster) {
    flink::Worker& source = cluster.worker(0, 0);
    source.read(source.open("in.jsonl", -1), records);
    return source.poll().value_or("");
  }

  static constexpr const char* records = "{\"t\":1,\"user\":\"ann\"}\n{\"t\":2,\"user\":\"ben\"}\n";
  static constexpr const char* minutes = "window: 'fixed:1m', agg: count()";
};

TEST_F(Fault, EveryDamagedOrShortenedPacketIsRefused) {
  Cluster cluster = cluster_for(minutes);
  const std::string packet = first_packet(cluster);
  ASSERT_GT(packet.size(), flink::packet_header_size);
  flink::Worker& stage = cluster.worker(1, 0);
  for (std::size_t at = 0; at < packet.size(); ++at) {
    EXPECT_THAT([&] { stage.take(packet.substr(0, at)); }, ThrowsMessage<Error>(HasSubstr("damaged"))) << at;
    if (at < flink::packet_header_size) continue;
    std::string damaged = packet;
    ++damaged[at];
    EXPECT_THAT([&] { stage.take(damaged); }, ThrowsMessage<Error>(HasSubstr("damaged"))) << at;
  }
  EXPECT_NO_THROW(stage.take(packet));
}

TEST_F(Fault, CallsForAnotherSubtaskAreRefused) {
  Cluster cluster = cluster_for(minutes);
  const std::string packet = first_packet(cluster);
  EXPECT_THAT([&] { cluster.worker(1, 1).take(packet); },
              ThrowsMessage<Error>(HasSubstr("meant for another")));
  EXPECT_THAT([&] { cluster.worker(0, 0).take(packet); }, ThrowsMessage<Error>(HasSubstr("wrong kind")));
  EXPECT_THAT([&] { cluster.worker(0, 0).read(9, "{}"); }, ThrowsMessage<Error>(HasSubstr("no open split")));
  EXPECT_THAT([] { flink::Worker("junk", 0, 0, {1}); }, ThrowsMessage<Error>(HasSubstr("another release")));
}

TEST_F(Fault, StateThatIsDamagedMisplacedOrOfAnotherStepIsRefused) {
  const std::string part = cluster_for(minutes).worker(1, 0).save().front();
  const auto restoring = [this](const std::string& step, std::size_t subtask, const std::string& bytes) {
    return [=, this] { cluster_for(step).worker(1, subtask).restore(bytes); };
  };
  EXPECT_NO_THROW(restoring(minutes, 0, part)());
  EXPECT_THAT(restoring(minutes, 0, part.substr(1)), ThrowsMessage<Error>(HasSubstr("'counts' is damaged")));
  EXPECT_THAT(restoring(minutes, 1, part), ThrowsMessage<Error>(HasSubstr("cannot take up key group 0")));
  EXPECT_THAT(restoring("window: 'fixed:2m', agg: count()", 0, part),
              ThrowsMessage<StateMismatch>(HasSubstr("was fixed:1m, and is now fixed:2m")));
}

TEST_F(Fault, ACheckpointAfterTheEndGivesNothingAgain) {
  Cluster cluster = cluster_for(minutes);
  cluster.finish();
  ASSERT_EQ(lines_of(cluster.output("out.write")).size(), 2U);
  cluster.restart(3);
  cluster.finish();
  EXPECT_EQ(lines_of(cluster.output("out.write")).size(), 2U);
}

TEST_F(Fault, ABadRecordFailsWithItsPlace) {
  write("in.jsonl", records + std::string("oops\n"));
  EXPECT_THAT([&] { cluster_for(minutes).finish(); }, ThrowsMessage<BadInput>(HasSubstr("in.jsonl, line 3")));
}

TEST_F(Fault, AFieldThatNoRecordHasFailsOneReaderAndWarnsSeveral) {
  // Too long for the check before the run to see all of it.
  std::string many;
  for (int i = 0; i <= 50'000; ++i) many += records;
  write("in.jsonl", many);
  const std::string absent = "agg: count(price)";
  EXPECT_THAT([&] { cluster_for(absent).finish(); }, ThrowsMessage<InvalidPipeline>(HasSubstr("price")));
  write("in2.jsonl", records);
  Cluster cluster = cluster_for(absent, "in*.jsonl");
  cluster.finish();
  EXPECT_THAT(cluster.notices(), Contains(HasSubstr("share of the input, no record has a field \"price\"")));
}

/// The jar is never there, so a job that is not refused goes no further than that.
class Refusal : public ProgramTest {
 protected:
  Refusal() { write("in.jsonl", "{\"t\":1700000000}\n"); }

  void expect_refusal(const std::string& flags, const Lines& parts) const {
    expect_failure(2, "run --runner flink --flink-jar absent.jar " + flags, parts);
  }
};

TEST_F(Refusal, NamesEachOptionThatTheRunnerLacks) {
  for (const std::string flag : {"--follow",         "--record tape",      "--idle-advance",
                                 "--roll-size 1MB",  "--roll-every 1h",    "--rate 5",
                                 "--speed 2",        "--threads 2",        "--batch-size 9",
                                 "--memory 1GB",     "--reset-step read",  "--status-every 1s",
                                 "--http 0",         "--trace ann",        "--trace-html page.html",
                                 "--partition-by t", "--compression gzip", "--write append",
                                 "--tombstones",     "--output-header t"}) {
    expect_refusal("--input in.jsonl " + flag,
                   {"the Flink runner has no " + flag.substr(0, flag.find(' ')) + ';'});
  }
  EXPECT_THAT(files(), ::testing::ElementsAre("in.jsonl"));
}

TEST_F(Refusal, NamesInputsAndOutputsThatTheRunnerLacks) {
  ASSERT_EQ(run("run --input in.jsonl --record tape").status, 0);
  expect_refusal("--input -", {"--input from standard input"});
  expect_refusal("--input tape", {"--input from a recording"});
  expect_refusal("--input in.jsonl --output sqlite://out.db --table t", {"--output to a database"});
  expect_refusal("--input in.jsonl --bad-output bad.jsonl.gz", {"--bad-output to compressed files"});
  expect_refusal("--input in.jsonl --output /dev/stderr", {"--output to a pipe or a device"});
  expect_refusal("--input in.jsonl --output out.parquet", {"--output to Parquet"});
  expect_refusal("--input in.jsonl --output out/ --output-format parquet", {"no --output-format parquet"});
  expect_refusal("--input in.jsonl --output out.csv", {"columns of CSV", "--select"});
}

TEST_F(Refusal, NamesWhatGoesOnlyWithStateOrOnlyWithout) {
  expect_refusal("--input in.jsonl --state state", {"standard output in a job with state"});
  expect_refusal("--input in.jsonl --flink-savepoint saved", {"standard output in a job with state"});
  const ClosedPort broker;
  expect_refusal("--input kafka://" + broker.address() + "/clicks --group g", {"--group without --state"});
  const std::string topic = "kafka://" + broker.address() + "/clicks";
  expect_refusal("--input " + topic + "-*", {"topics by pattern"});
  expect_refusal("--input in.jsonl --output-format avro --output " + topic, {"--output in Avro or Protobuf"});
}

TEST_F(Refusal, KeepsEarlierOutputUnlessTheJobResumes) {
  std::filesystem::create_directories(path("out"));
  std::filesystem::create_directories(path("state"));
  write("out/part-1.jsonl", "{}\n");
  write("old.jsonl", "{}\n");
  expect_refusal("--input in.jsonl --output old.jsonl", {"old.jsonl", "replaces nothing"});
  expect_refusal("--input in.jsonl --output out/ --state state", {"out/", "replaces nothing"});
  write("state/FORMAT", "");
  expect_refusal("--input in.jsonl --output out/ --state state",
                 {"there is no absent.jar", "scripts/flink build"});
}

TEST_F(Refusal, ListsAllOfAJobFilesWithTheirLines) {
  write("job.yaml",
        "sources: {in: {input: in.jsonl, follow: true}}\n"
        "sinks: {out: {from: in}}\n"
        "run: {memory: 1GB}\n");
  expect_refusal("job.yaml", {"job.yaml:1:41: sources.in.follow: the Flink runner has no `follow`",
                              "job.yaml:3:15: run.memory: the Flink runner has no `memory`"});
}

TEST_F(Refusal, NamesALookupInAStream) {
  write("job.yaml",
        "sources: {in: {input: in.jsonl}, table: {input: in.jsonl}}\n"
        "steps: {found: {from: in, lookup: {from: table, on: k}}}\n"
        "sinks: {out: {from: found}}\n");
  expect_refusal("job.yaml", {"lookup.from: the Flink runner has no lookup in a source or a step"});
}

TEST_F(Refusal, ChecksItsOwnFlags) {
  expect_failure(2, "run --input in.jsonl --parallelism 2", {"--parallelism", "add --runner flink"});
  expect_failure(2, "run --input in.jsonl --runner spark", {"--runner", "local", "flink"});
  expect_refusal("--input in.jsonl --parallelism 257", {"--parallelism", "256"});
  expect_refusal("--input in.jsonl --flink-address nowhere", {"--flink-address", "HOST:PORT"});
  expect_refusal("--input in.jsonl --flink-option alone", {"--flink-option", "NAME=VALUE"});
}

}  // namespace
}  // namespace tidemark::testing
