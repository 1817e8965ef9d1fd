#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "kafka/support.hpp"
#include "tidemark/testing/state.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(KafkaOutage, AtTheStartIsAnErrorThatNamesTheBroker) {
  const testing::ClosedPort broker;
  const auto explains =
      says({"cannot connect to Kafka at " + broker.address(), "that the broker is running"});
  EXPECT_THAT(failure_of(broker.address(), "clicks"), explains);
  EXPECT_THAT(failure([&] { write_rows({}, row_kafka_topic(broker.address(), "clicks", {})); }), explains);
}

TEST(KafkaOutage, DoesNotKeepARunFromStopping) {
  const MockBroker broker;
  Topic topic(broker);
  topic.send(events(0, {1}));
  CountJob job(broker.address(), {topic.name()});
  job.await_read(1);
  broker.go_down();
  job.await_notice("Kafka: ");
  job.drain();
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=1"));
}

TEST(KafkaCommit, ToAGroupThatIsInUseIsAWarning) {
  const MockBroker broker;
  Topic topic(broker);
  topic.send(events(0, {1}));
  broker.fail_next(MockBroker::Request::commit, std::vector(100, RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID));
  CountJob job(broker.address(), {topic.name()}, {.read = {.stop = KafkaOffset::latest, .group = "busy"}});
  EXPECT_EQ(job.finish().accepted, 1);
  EXPECT_THAT(job.notices(),
              ::testing::Contains(says({"cannot commit", "busy", "other consumers are in it"})));
}

TEST(KafkaFetchError, ThatPassesLosesAndRepeatsNothing) {
  const MockBroker broker;
  Topic topic(broker);
  topic.send(events(0, {1, 2}));
  CountJob job(broker.address(), {topic.name()});
  job.await_read(2);
  broker.fail_next(MockBroker::Request::fetch,
                   {RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, RD_KAFKA_RESP_ERR__TRANSPORT,
                    RD_KAFKA_RESP_ERR_UNKNOWN, RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE});
  job.await_notice("trying again");
  topic.send(events(0, {3, 15}));
  job.await_panes(1);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=3"));
}

TEST(KafkaFetchError, ThatWouldComeAgainEndsTheRun) {
  const MockBroker broker;
  Topic topic(broker);
  topic.send(events(0, {1}));
  broker.fail_next(MockBroker::Request::fetch, {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED});
  EXPECT_THAT(failure_of(broker.address(), topic.name()),
              says({"cannot read " + topic.name() + "[0] at offset 0", "authorization failed"}));
}

using KafkaFault = WithBroker;

TEST_F(KafkaFault, AMessageThatWasDamagedOnDiskEndsTheRun) {
  const testing::OwnBroker own;
  Topic topic(own.address("plaintext"));
  topic.send({{.payload = event(1, "sound")}});
  const std::string log = own.log_file(topic.name());
  const auto place = static_cast<std::streamoff>(testing::read_file(log).find("sound"));
  std::fstream(log, std::ios::in | std::ios::out).seekp(place).put('r');
  EXPECT_THAT(failure_of(topic.broker(), topic.name()),
              says({topic.name() + "[0] is damaged at or after offset 0"}));
}

TEST_F(KafkaFault, ARestartLosesNothingAndMakesNothingLate) {
  const testing::OwnBroker own;
  const std::string address = own.address("plaintext");
  Topic topic(address, 2);
  Topic backlog(address, 1, {}, small_batches);
  const Topic output(address);
  topic.send(events(0, {1, 25}));
  topic.send(events(1, {2}));
  std::vector<std::int64_t> times(500);
  std::iota(times.begin(), times.end(), 0);
  backlog.send(events(0, times));

  // One job has caught up when the broker goes. The other is in mid-backfill, with panes to write.
  CountJob live(address, {topic.name()}, {.read = {.group = "live"}, .idle_timeout = 100ms});
  CountJob steady(address, {topic.name()});
  live.await([&] { return live.status().idle_splits == 2; });
  steady.await_read(3);
  std::atomic<bool> stopped = false;
  const auto stop_broker = [&](const Event&, std::uint64_t step) {
    if (step != 20) return;
    own.stop();
    stopped = true;
  };
  CountJob backfill({address, small_fetches}, {backlog.name()},
                    {.read = to_the_end, .batch_size = 1, .on_event = stop_broker, .output = output.name()});
  backfill.await([&] { return stopped.load(); });
  live.await([&] { return live.status().idle_splits == 0; });
  EXPECT_LT(backfill.progress().read, times.size());

  own.start();
  live.await_notice("answer again");
  topic.send(events(1, {3, 25}));
  steady.await_read(5);
  EXPECT_EQ(steady.stop().late, 0);
  EXPECT_THAT(steady.panes(), ElementsAre("a [0,10)=3"));
  live.await([&] { return topic.offsets_of("live") == Offsets{2, 3}; });

  EXPECT_EQ(backfill.finish().accepted, times.size());
  const Lines written = payloads_of(output);
  EXPECT_EQ(written.size(), times.size() / 10);
  EXPECT_THAT(written, Each(HasSubstr(R"("events":10,)")));
}

TEST_F(KafkaFault, AMissingTopicIsRefusedWithTheNearestNameAndNotCreated) {
  const Topic topic(broker);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(failure_of<InvalidPipeline>(broker, topic.name() + 's'),
                says({"has no topic \"" + topic.name() + "s\"", '"' + topic.name() + '"'}));
  }
}

TEST_F(KafkaFault, ATopicDeletedDuringTheRunEndsIt) {
  Topic topic(broker, 2);
  topic.send(events(0, {1}));
  CountJob job(broker, {topic.name()});
  job.await_read(1);
  topic.remove();
  EXPECT_THAT(failure([&] { job.finish(); }), says({topic.name(), "was deleted while it was being read"}));
}

TEST_F(KafkaFault, EarliestIsTheOldestMessageThatIsKept) {
  Topic topic(broker);
  topic.send(events(0, {1, 2, 3}));
  topic.delete_before(0, 2);
  EXPECT_THAT(read_rows(broker, {topic.name()}, {{"_offset"}}), ElementsAre("[2]"));
}

TEST_F(KafkaFault, MessagesDeletedSinceAGroupsLastRunAreAnErrorUnlessAccepted) {
  Topic topic(broker);
  const auto resuming = [&] {
    return CountOptions{
        .read = {.start = KafkaOffset::committed, .stop = KafkaOffset::latest, .group = topic.name()},
        .state = testing::state_in_memory()};
  };
  topic.send(events(0, {1}));
  CountJob(broker, {topic.name()}, resuming()).finish();
  topic.send(events(0, {2, 3, 4}));
  topic.delete_before(0, 3);

  const std::string loss = "offsets 1 to 2 of " + topic.name() + "[0] were deleted before they were read";
  EXPECT_THAT(failure_of(broker, topic.name(), resuming()), says({loss, "auto.offset.reset=earliest"}));
  CountJob accepting({broker, {{"auto.offset.reset", "earliest"}}}, {topic.name()}, resuming());
  EXPECT_EQ(accepting.finish().read, 1);
  EXPECT_THAT(accepting.notices(), ElementsAre(says({loss, "skipped"})));
  EXPECT_THAT(topic.offsets_of(topic.name()), ElementsAre(4));
}

TEST_F(KafkaFault, MessagesDeletedAheadOfASlowRunAreAnError) {
  Topic topic(broker, 1, {}, small_batches);
  topic.send(events(0, std::vector<std::int64_t>(500, 1)));
  const auto overtake = [&](const Event&, std::uint64_t step) {
    if (step == 0) topic.delete_before(0, 490);
  };
  EXPECT_THAT(failure_of({broker, small_fetches}, topic.name(),
                         {.read = to_the_end, .batch_size = 1, .on_event = overtake}),
              says({"to 489 of " + topic.name() + "[0] were deleted before they were read"}));
}

TEST_F(KafkaFault, MessagesDeletedBeforeAQuietPartitionGaveAnyAreAnError) {
  Topic topic(broker);
  // A fetch that waits for more bytes than will come keeps the new messages on the broker.
  const KafkaProperties slow{
      {"fetch.min.bytes", "1000000"}, {"fetch.wait.max.ms", "60000"}, {"socket.timeout.ms", "120000"}};
  CountJob job({broker, slow}, {topic.name()}, {.read = {.start = KafkaOffset::latest}});
  job.await([&] { return job.status().open_splits == 1; });
  topic.send(events(0, {1, 2}));
  topic.delete_before(0, 2);
  // Enough to end the wait.
  topic.send({{event(3, std::string(900'000, 'x'))}, {event(4, std::string(900'000, 'x'))}});
  EXPECT_THAT(failure([&] { job.finish(); }), says({"offsets 0 to 1 of", "deleted before they were read"}));
}

TEST_F(KafkaFault, ASplitResumesAtAnyOffsetButNotBeyondItsLog) {
  Topic topic(broker);
  topic.send(events(0, {1, 2, 3}));
  const auto source = row_kafka(broker, {topic.name()}, {{"time"}});
  const auto splits = source->open(nullptr);
  const auto first_offset_after = [&](std::int64_t offset) {
    EXPECT_TRUE(splits.at(0)->seek({offset}));
    std::unique_ptr<Chunk<Row>> chunk;
    testing::wait_until([&] { return (chunk = splits[0]->poll({.max_records = 1}).chunk) != nullptr; });
    return chunk->place(0).number;
  };
  EXPECT_EQ(first_offset_after(2), 2);
  EXPECT_EQ(first_offset_after(1), 1);
  EXPECT_THAT(failure([&] { first_offset_after(9); }), says({"ends at offset 3", "truncated or made anew"}));
}

TEST_F(KafkaFault, BadMessagesBecomeDeadLettersAndTheOffsetPassesThem) {
  Topic topic(broker);
  const Topic dead(broker);
  topic.send({{event(1)},
              {R"({"user":"a","ti)"},
              {"{\"user\":\"\xFF\",\"time\":1}"},
              {std::nullopt, "a"},
              {R"({"user":"a"})"},
              {event(2)},
              {""}});
  CountJob job(broker, {topic.name()},
               {.read = {.stop = KafkaOffset::latest, .group = topic.name()}, .bad_output = dead.name()});
  EXPECT_EQ(job.finish().bad, 5);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=2"));
  EXPECT_THAT(
      payloads_of(dead),
      ElementsAre(says({topic.name() + "[0]", R"("number":1)", R"("{\"user\":\"a\",\"ti")", "cut off"}),
                  says({R"("number":2)", "eyJ1c2VyIjoi/yIsInRpbWUiOjF9", "not UTF-8"}),
                  says({R"("number":3)", "tombstone"}), says({R"("number":4)", "has no field"}),
                  says({R"("number":6)", "not a JSON object"})));
  EXPECT_THAT(topic.offsets_of(topic.name()), ElementsAre(7));
}

TEST_F(KafkaFault, APoisonMessageIsSkippedWithItsOffsetUnlessItIsToStopTheRun) {
  Topic topic(broker);
  topic.send({{event(1)}, {std::string(100'000, '{')}, {event(2)}});
  CountJob job(broker, {topic.name()}, {.read = to_the_end});
  EXPECT_EQ(job.finish().accepted, 2);
  EXPECT_THAT(job.notices(), ElementsAre(says({"skipped", topic.name() + "[0], offset 1"})));

  const CountOptions strict{.read = {.stop = KafkaOffset::latest, .group = topic.name()},
                            .on_bad = OnBad::stop};
  EXPECT_THAT(failure_of<BadInput>(broker, topic.name(), strict), says({topic.name() + "[0], offset 1"}));
  EXPECT_THAT(topic.offsets_of(topic.name()), ElementsAre(1));
}

/// The shared broker's other listeners are known only from the files that its script keeps.
class KafkaSecurity : public WithBroker {
 protected:
  void SetUp() override {
    if (broker.empty() || address_of("plaintext") != broker)
      GTEST_SKIP() << "TIDEMARK_TEST_KAFKA does not name the broker in " << directory();
    tls = listener("tls");
    sasl = listener("sasl");
  }

  KafkaConnection tls = "";
  KafkaConnection sasl = "";

 private:
  static std::string directory() {
    const char* given = std::getenv("TIDEMARK_KAFKA_DIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return given != nullptr ? given : TIDEMARK_SOURCE "/build/kafka";
  }

  static std::string address_of(const std::string& name) {
    std::string address;
    std::ifstream(directory() + '/' + name + ".address") >> address;
    return address;
  }

  static KafkaConnection listener(const std::string& name) {
    return {address_of(name), read_kafka_properties(directory() + '/' + name + ".properties")};
  }
};

TEST_F(KafkaSecurity, ReadsWritesAndCommitsOverTlsAndSasl) {
  Topic topic(broker, 1, {}, small_batches);
  topic.send(events(0, std::vector<std::int64_t>(200, 1)));
  for (KafkaConnection connection : {tls, sasl}) {
    connection.properties.insert(small_fetches.begin(), small_fetches.end());
    const Topic output(broker);
    CountJob job(connection, {topic.name()},
                 {.read = {.stop = KafkaOffset::latest, .group = output.name()}, .output = output.name()});
    job.finish();
    EXPECT_THAT(payloads_of(output), ElementsAre(HasSubstr(R"("events":200)")));
    EXPECT_THAT(topic.offsets_of(output.name()), ElementsAre(200));
  }
}

TEST_F(KafkaSecurity, AnUntrustedCertificateIsRefused) {
  tls.properties.erase("ssl.ca.location");
  EXPECT_THAT(failure_of(tls, "clicks"), says({"certificate", "ssl.ca.location"}));
}

TEST_F(KafkaSecurity, TheWrongProtocolForAPortIsPointedOut) {
  EXPECT_THAT(failure_of(tls.brokers, "clicks"), says({tls.brokers, "security.protocol"}));
}

TEST_F(KafkaSecurity, AWrongPasswordIsReportedAndNotShown) {
  sasl.properties["sasl.password"] = "hunter2";
  EXPECT_THAT(failure_of(sasl, "clicks"),
              AllOf(says({"Authentication failed", "sasl.password"}), Not(HasSubstr("hunter2"))));
}

TEST_F(KafkaSecurity, ScramWorksOrItsFailureBlamesTheOldLibrary) {
  Topic topic(broker);
  topic.send(events(0, {1}));
  sasl.properties["sasl.mechanism"] = "SCRAM-SHA-256";
  if (rd_kafka_version() >= 0x02060100) {
    EXPECT_THAT(read_rows(sasl, {topic.name()}, {{"time"}}), ElementsAre("[1]"));
  } else {
    EXPECT_THAT(failure_of(sasl, topic.name()),
                AllOf(says({rd_kafka_version_str(), "too old for SCRAM", "2.6.1"}),
                      Not(HasSubstr(sasl.properties["sasl.password"]))));
  }
}

TEST(KafkaSecrets, AreInNoRefusal) {
  const auto discreet = [](const char* words) { return AllOf(HasSubstr(words), Not(HasSubstr("hunter2"))); };
  const auto refusal = [](const KafkaProperties& properties) {
    const testing::ClosedPort broker;
    return failure_of<InvalidPipeline>({broker.address(), properties}, "clicks");
  };
  EXPECT_THAT(refusal({{"sasl.jaas.config", "PlainLoginModule required password=hunter2;"}}),
              discreet("JAAS"));
  EXPECT_THAT(refusal({{"sasl.pasword", "hunter2"}}), discreet("sasl.pasword"));
  EXPECT_THAT(refusal({{"security.protocol", "ssl"}, {"ssl.key.pem", "hunter2"}}), discreet("ssl.key.pem"));
  EXPECT_THAT(refusal({{"sasl.password", "hunter2"}, {"security.protocol", "hunter2"}}), discreet("***"));
  EXPECT_THAT(failure([] { static_cast<void>(parse_kafka_uri("kafka://me:hunter2@a:1/clicks")); }),
              discreet("KafkaConnection::properties"));
  EXPECT_THAT(failure([] { static_cast<void>(parse_kafka_property("sasl.password: hunter2")); }),
              discreet("NAME=VALUE"));
}

TEST(KafkaPropertyFile, HasAPropertyALine) {
  const testing::Workspace workspace;
  const std::string path = workspace.path("client.properties");
  const auto read = [&](const char* text) {
    workspace.write("client.properties", text);
    return read_kafka_properties(path);
  };
  EXPECT_EQ(read("\xEF\xBB\xBF# Staging\r\n\r\nsasl.username = me\r\nsasl.password=a=b#c"),
            (KafkaProperties{{"sasl.username", "me"}, {"sasl.password", "a=b#c"}}));
  EXPECT_THAT(read(""), IsEmpty());
  EXPECT_THAT(failure([&] { read("a=b\nhunter2\n"); }),
              AllOf(HasSubstr(path + ", line 2"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(failure([&] { read("security.protocol=ssl\rsasl.password=hunter2\r"); }),
              AllOf(HasSubstr("CR alone"), Not(HasSubstr("hunter2"))));
  std::filesystem::remove(path);
  EXPECT_THAT(failure([&] { static_cast<void>(read_kafka_properties(path)); }), says({path, "No such file"}));
}

}  // namespace
}  // namespace tidemark::kafka_test
