#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "kafka/support.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

Timestamp now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

/// Events whose Kafka time is their own.
std::vector<StoredMessage> stamped(std::int32_t partition, const std::vector<std::int64_t>& seconds) {
  std::vector<StoredMessage> messages = events(partition, seconds);
  for (std::size_t i = 0; i < messages.size(); ++i) messages[i].time = at(seconds[i]);
  return messages;
}

Lines times_in(const Topic& topic, const KafkaReadOptions& options) {
  return read_rows(topic.broker(), {topic.name()}, {{"time"}}, options);
}

TEST(KafkaUri, NamesBrokersAndTopics) {
  EXPECT_EQ(parse_kafka_uri("kafka://a:1,b:2/clicks,page.views"),
            (KafkaUri{"a:1,b:2", {"clicks", "page.views"}}));
  const auto refusal = [](const char* uri) {
    return failure<InvalidPipeline>([&] { static_cast<void>(parse_kafka_uri(uri)); });
  };
  EXPECT_THAT(refusal("kafka://a:1"), says({"names no topic", "kafka://HOST:PORT/TOPIC"}));
  EXPECT_THAT(refusal("kafka:///clicks"), says({"names no broker"}));
  EXPECT_THAT(refusal("kafka://a:1/clicks,"), says({"cannot name a topic"}));
  EXPECT_THAT(refusal("kafka://a:1/a/b"), says({"a/b", "cannot name a topic"}));
}

TEST(KafkaOptions, AreRefusedBeforeAnyConnection) {
  const testing::ClosedPort port;
  const auto refusal = [&](const KafkaReadOptions& options, const KafkaProperties& properties = {}) {
    const KafkaConnection connection(port.address(), properties);
    return failure<InvalidPipeline>(
        [&] { static_cast<void>(row_kafka(connection, {"clicks"}, {}, options)); });
  };
  EXPECT_THAT(refusal({.start = KafkaOffset::committed}), says({"KafkaReadOptions::group"}));
  EXPECT_THAT(refusal({.stop = KafkaOffset::earliest}), says({"KafkaReadOptions::stop latest"}));
  EXPECT_THAT(refusal({.start = at(2), .stop = at(1)}),
              says({"KafkaReadOptions::start is after KafkaReadOptions::stop"}));
  EXPECT_THAT(refusal({.format = {.format = Format::csv}}), says({"no CSV header"}));
  EXPECT_THAT(failure([] { static_cast<void>(row_kafka(" ", {"clicks"}, {})); }), says({"no Kafka broker"}));
  EXPECT_THAT(refusal({}, {{"max.poll.records", "1"}}), says({"max.poll.records", "Java"}));
}

using KafkaSource = WithBroker;

TEST_F(KafkaSource, GivesEachMessagesMetadataAsFields) {
  Topic topic(broker, 2);
  topic.send({{event(1), "k", at(10), 1}, {event(2), std::nullopt, at(20), 1}, {event(3), "", at(30), 1}});
  EXPECT_THAT(read_rows(broker, {topic.name()},
                        {{"_key"}, {"time"}, {"_partition"}, {"_offset"}, {"user"}, {"_kafka_time"}}),
              ElementsAre(R"(["k",1,1,0,"a","1970-01-01T00:00:10.000Z"])",
                          R"([null,2,1,1,"a","1970-01-01T00:00:20.000Z"])",
                          R"(["",3,1,2,"a","1970-01-01T00:00:30.000Z"])"));
}

TEST_F(KafkaSource, ReadsTextWithAPattern) {
  Topic topic(broker);
  topic.send({{"GET /a"}, {"nonsense"}, {"PUT /b"}});
  EXPECT_THAT(read_rows(broker, {topic.name()}, {{"path"}}, {.format = {.pattern = "[A-Z]+ (?P<path>.*)"}}),
              ElementsAre(R"(["/a"])", R"(["/b"])"));
}

TEST_F(KafkaSource, MergesSeveralTopicsAndReadsEachOnce) {
  Topic first(broker);
  Topic second(broker, 2);
  first.send(stamped(0, {10, 30}));
  second.send(stamped(1, {20, 40}));
  const auto row = [](const Topic& topic, const char* time) {
    return "[\"" + topic.name() + "\"," + time + ']';
  };
  EXPECT_THAT(read_rows(broker, {first.name(), second.name(), first.name()}, {{"_topic"}, {"time"}}),
              ElementsAre(row(first, "10"), row(first, "30"), row(second, "20"), row(second, "40")));
}

TEST_F(KafkaSource, ReadsHundredsOfPartitions) {
  constexpr int partitions = 200;
  Topic topic(broker, partitions);
  std::vector<StoredMessage> messages;
  for (int partition = 0; partition < partitions; ++partition) {
    for (const std::int64_t time : {1, 15})
      messages.push_back({.payload = event(time), .partition = partition});
  }
  topic.send(messages);
  for (const KafkaReadOptions& range : {to_the_end, KafkaReadOptions{}}) {
    CountJob job(broker, {topic.name()}, {.read = range});
    job.await_panes(1);
    EXPECT_EQ(job.panes().front(), "a [0,10)=200");
  }
}

TEST_F(KafkaSource, ReadsEveryCompressionAndMessagesLargerThanAFetch) {
  for (const char* codec : {"none", "gzip", "snappy", "lz4", "zstd"}) {
    Topic topic(broker, 1, {}, {{"compression.type", codec}});
    topic.send({{event(1)}, {event(2, std::string(900'000, 'x'))}, {event(3)}});
    EXPECT_THAT(read_rows({broker, small_fetches}, {topic.name()}, {{"time"}}),
                ElementsAre("[1]", "[2]", "[3]"))
        << codec;
  }
}

TEST_F(KafkaSource, RefusesAFieldThatNoMessageHas) {
  Topic topic(broker);
  topic.send(events(0, {1}));
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { static_cast<void>(read_rows(broker, {topic.name()}, {{"usr"}})); }),
      says({"usr", "user"}));
}

TEST_F(KafkaSource, TakesUpPartitionsThatAreAddedWhileItRuns) {
  Topic topic(broker);
  topic.send(events(0, {1}));
  CountJob job(broker, {topic.name()});
  job.await_read(1);
  topic.grow_to(3);
  topic.send(events(2, {2, 3, 15}));
  job.await_read(4);
  topic.send(events(0, {15}));
  topic.send(events(1, {4, 15}));
  job.await_panes(1);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=4"));
  EXPECT_EQ(job.status().open_splits, 3);
}

TEST_F(KafkaSource, ReadsAFixedRangeToTheSameOutputAndThenGoesOnLive) {
  constexpr int partitions = 4;
  constexpr int records = 20'000;
  Topic topic(broker, partitions, {}, {{"batch.num.messages", "100"}});
  std::minstd_rand random(7);
  std::vector<StoredMessage> messages;
  for (int i = 0; i < records; ++i) {
    const std::int64_t time =
        100 + i / 10 - static_cast<std::int64_t>(random() % 20 == 0 ? random() % 60 : 0);
    messages.push_back({.payload = event(time, std::to_string(random() % 50)),
                        .time = at(100 + i / 10),
                        .partition = static_cast<std::int32_t>(random() % partitions)});
  }
  for (int partition = 0; partition < partitions; ++partition)
    messages.push_back(stamped(partition, {10'000}).front());
  topic.send(messages);

  CountOptions options{.read = to_the_end,
                       .windows = sessions(5s),
                       .firing = {.trigger = after_watermark().early(after_delay(3s)).late(after_count(1)),
                                  .allowed_lateness = 20s,
                                  .mode = Mode::accumulating},
                       .threads = 1};
  CountJob first(broker, {topic.name()}, options);
  const RunSummary summary = first.finish();
  EXPECT_EQ(summary.read, records + partitions);
  EXPECT_GT(summary.late, 0);

  options.threads = 3;
  options.batch_size = 7;
  CountJob second({broker, {{"max.partition.fetch.bytes", "20000"}}}, {topic.name()}, options);
  EXPECT_EQ(second.finish(), summary);
  EXPECT_EQ(second.panes(), first.panes());

  // Early panes follow the system's clock once a live run has caught up, so these two have none.
  options.firing.trigger.reset();
  CountJob fixed_range(broker, {topic.name()}, options);
  fixed_range.finish();
  options.read = {};
  CountJob live(broker, {topic.name()}, options);
  live.await_read(summary.read);
  topic.send({{event(20'000, "live")}});
  live.await_read(summary.read + 1);
  live.drain();
  Lines expected = fixed_range.panes();
  expected.emplace_back("live [20000,20005)=1");
  EXPECT_EQ(live.panes(), expected);
}

using KafkaPositions = WithBroker;

TEST_F(KafkaPositions, ATimeIsThatOfTheFirstMessageNotBeforeIt) {
  Topic topic(broker, 3);
  topic.send(stamped(0, {10, 20, 15, 30, 25}));
  topic.send(stamped(1, {11}));
  EXPECT_THAT(times_in(topic, {.start = at(20)}), ElementsAre("[20]", "[15]", "[30]", "[25]"));
  EXPECT_THAT(times_in(topic, {.stop = at(30)}), UnorderedElementsAre("[10]", "[11]", "[20]", "[15]"));
  EXPECT_THAT(times_in(topic, {.start = at(11), .stop = at(21)}),
              UnorderedElementsAre("[11]", "[20]", "[15]"));
  EXPECT_THAT(times_in(topic, {.start = at(31)}), IsEmpty());
  EXPECT_THAT(times_in(topic, {.start = KafkaOffset::latest}), IsEmpty());
}

TEST_F(KafkaPositions, StartingAtLatestReadsOnlyWhatIsNew) {
  Topic topic(broker);
  topic.send(events(0, {1, 2}));
  CountJob job(broker, {topic.name()}, {.read = {.start = KafkaOffset::latest}});
  job.await([&] { return job.status().open_splits == 1; });
  topic.send(events(0, {15}));
  job.await_read(1);
  job.drain();
  EXPECT_THAT(job.panes(), ElementsAre("a [10,20)=1"));
}

TEST_F(KafkaPositions, StoppingAtLatestLeavesWhatIsWrittenDuringTheRun) {
  Topic topic(broker, 1, {}, small_batches);
  topic.send(events(0, std::vector<std::int64_t>(200, 1)));
  const auto write_more = [&](const Event&, std::uint64_t step) {
    if (step == 0) topic.send(events(0, {2, 3}));
  };
  CountJob job({broker, small_fetches}, {topic.name()},
               {.read = to_the_end, .batch_size = 1, .on_event = write_more});
  job.finish();
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=200"));
  EXPECT_THAT(topic.ends(), ElementsAre(202));
}

TEST_F(KafkaPositions, AStopInTheFutureEndsAQuietTopicWhenItComes) {
  Topic topic(broker, 2);
  topic.send(stamped(0, {1}));
  const Timestamp stop = now() + 1500ms;
  CountJob job(broker, {topic.name()}, {.read = {.stop = stop}});
  EXPECT_FALSE(job.finish().interrupted);
  EXPECT_GE(now(), stop);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=1"));
}

TEST_F(KafkaPositions, AGroupResumesWhereItsLastRunEnded) {
  Topic topic(broker, 2);
  const KafkaReadOptions resuming{.start = KafkaOffset::committed, .group = topic.name()};
  topic.send(events(0, {1, 2}));
  EXPECT_THAT(times_in(topic, resuming), ElementsAre("[1]", "[2]"));
  EXPECT_THAT(topic.offsets_of(resuming.group), ElementsAre(2, 0));
  topic.send(events(0, {3}));
  topic.send(events(1, {4}));
  EXPECT_THAT(times_in(topic, resuming), UnorderedElementsAre("[3]", "[4]"));
  EXPECT_THAT(times_in(topic, resuming), IsEmpty());
}

TEST_F(KafkaPositions, ALiveRunCommitsAsItGoes) {
  Topic topic(broker, 2);
  CountJob job(broker, {topic.name()}, {.read = {.group = topic.name()}});
  topic.send(events(1, {1, 2, 3}));
  job.await([&] { return topic.offsets_of(topic.name()) == Offsets{0, 3}; });
  EXPECT_EQ(job.stop().read, 3);
}

class KafkaTransactions : public WithBroker {
 protected:
  static KafkaProperties transactional() {
    return {{"transactional.id", "test-" + std::to_string(std::random_device{}())}};
  }
};

TEST_F(KafkaTransactions, MarkersDoNotHideTheEndOfTheLog) {
  Topic topic(broker, 1, {}, transactional());
  topic.begin();
  topic.send(events(0, {1, 2, 3}));
  topic.commit();
  topic.begin();
  topic.send(events(0, {4, 5}));
  topic.abort();
  testing::wait_until([&] { return topic.ends() == Offsets{7}; });

  EXPECT_THAT(times_in(topic, {.group = topic.name()}), ElementsAre("[1]", "[2]", "[3]"));
  EXPECT_THAT(topic.offsets_of(topic.name()), ElementsAre(7));
  EXPECT_EQ(read_rows({broker, {{"isolation.level", "read_uncommitted"}}}, {topic.name()}, {{"time"}}).size(),
            5);

  CountJob live(broker, {topic.name()}, {.idle_timeout = 100ms});
  live.await([&] { return live.status().idle_splits == 1; });
  EXPECT_EQ(live.stop().read, 3);
}

TEST_F(KafkaTransactions, AnOpenOneIsReadOnlyOnceItCommits) {
  Topic topic(broker, 2, {}, transactional());
  topic.begin();
  topic.send(events(1, {1}));
  topic.commit();
  topic.begin();
  topic.send(events(0, {2, 3}));
  testing::wait_until([&] { return topic.ends() == Offsets{0, 2}; });
  EXPECT_THAT(times_in(topic, {}), ElementsAre("[1]"));

  CountJob live(broker, {topic.name()});
  live.await_read(1);
  topic.commit();
  live.await_read(3);
  live.drain();
  EXPECT_THAT(live.panes(), ElementsAre("a [0,10)=3"));
}

using KafkaWatermarks = WithBroker;

TEST_F(KafkaWatermarks, AnEmptyPartitionHoldsThemOnlyUntilItIsIdle) {
  Topic topic(broker, 2);
  topic.send(events(0, {1, 5, 25}));

  CountJob patient(broker, {topic.name()}, {.idle_timeout = 1h});
  patient.await_read(3);
  EXPECT_EQ(patient.status().held_by, topic.name() + "[1]");
  patient.stop();
  EXPECT_THAT(patient.panes(), IsEmpty());

  CountJob hasty(broker, {topic.name()}, {.idle_timeout = 300ms});
  hasty.await_panes(1);
  EXPECT_THAT(hasty.panes(), ElementsAre("a [0,10)=2"));
}

TEST_F(KafkaWatermarks, APartitionWithUnreadMessagesIsNeverIdle) {
  constexpr Duration timeout = 400ms;
  Topic topic(broker, 2, {}, small_batches);
  topic.send(events(0, {1, 50}));
  topic.send(events(1, std::vector<std::int64_t>(300, 2)));
  topic.send(events(1, {3, 50}));
  const auto stall = [&](const Event&, std::uint64_t step) {
    if (step == 0) std::this_thread::sleep_for(3 * timeout);
  };
  CountJob job({broker, small_fetches}, {topic.name()},
               {.idle_timeout = timeout, .batch_size = 1, .on_event = stall});
  job.await_read(304);
  EXPECT_EQ(job.stop().late, 0);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=302"));
}

TEST_F(KafkaWatermarks, StayWhereTheyAreWhenAllPartitionsAreIdle) {
  Topic topic(broker, 2);
  topic.send(events(0, {1}));
  topic.send(events(1, {2}));
  CountJob job(broker, {topic.name()}, {.idle_timeout = 100ms, .threads = 3});
  job.await([&] { return job.status().idle_splits == 2; });
  topic.send(events(0, {3}));
  job.await_read(3);
  job.drain();
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=3"));
}

TEST_F(KafkaWatermarks, AreNotMovedByAnEventFarAheadOfItsKafkaTime) {
  Topic topic(broker);
  std::vector<StoredMessage> messages = stamped(0, {1, 2, 86'400, 3, 12});
  messages[2].time = at(2);
  topic.send(messages);
  for (const KafkaReadOptions& range : {to_the_end, KafkaReadOptions{}}) {
    CountJob job(broker, {topic.name()}, {.read = range, .max_future = 300s});
    job.await_read(5);
    EXPECT_EQ(job.drain().bad, 1);
    EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=3", "a [10,20)=1"));
    EXPECT_THAT(job.notices(), Contains(says({topic.name() + "[0], offset 2", "max-future"})));
  }
}

TEST_F(KafkaWatermarks, WaitForAPartitionThatHasNotBeenHeardFrom) {
  Topic topic(broker, 2);
  topic.send(events(0, {1, 100}));
  CountJob job(broker, {topic.name()});
  job.await_read(2);
  topic.send(events(1, {2, 100}));
  job.await_read(4);
  EXPECT_EQ(job.stop().late, 0);
  EXPECT_THAT(job.panes(), ElementsAre("a [0,10)=2"));
}

TEST_F(KafkaWatermarks, KeepASparsePartitionFromRunningAheadOfADenseOne) {
  constexpr std::int64_t span = 1200;
  constexpr std::int64_t year_2099 = 4'070'908'800;
  std::vector<std::int64_t> sparse;
  std::vector<std::int64_t> dense;
  Lines expected;
  for (std::int64_t time = 0; time < span; ++time) {
    dense.insert(dense.end(), 100, time);
    if (time % 10 != 0) continue;
    sparse.push_back(time);
    expected.push_back("a [" + std::to_string(time) + ',' + std::to_string(time + 10) + ")=1001");
  }
  sparse.insert(sparse.begin() + 5, year_2099);
  Topic topic(broker, 2);
  topic.send(events(0, sparse));
  topic.send(events(1, dense));

  std::chrono::sys_seconds highest;
  std::chrono::seconds lead{};
  const auto watch = [&](const Event& next, std::uint64_t) {
    highest = std::max(highest, next.time);
    lead = std::max(lead, highest - next.time);
  };
  CountJob job(broker, {topic.name()}, {.read = to_the_end, .on_event = watch});
  EXPECT_EQ(job.finish().bad, 1);
  EXPECT_EQ(job.panes(), expected);
  EXPECT_LE(lead, 10s);

  CountJob trusting(broker, {topic.name()}, {.read = to_the_end, .max_future = std::nullopt});
  EXPECT_EQ(trusting.finish().read, sparse.size() + dense.size());
}

TEST_F(KafkaWatermarks, FollowOldEventsAndNotTheClock) {
  const std::int64_t start = (now() - std::chrono::years{1}).time_since_epoch() / 10s * 10;
  Topic topic(broker);
  CountJob job(broker, {topic.name()});
  std::uint64_t sent = 0;
  for (const int seconds : {1, 2, 15}) {
    topic.send(events(0, {start + seconds}));
    job.await_read(++sent);
  }
  EXPECT_EQ(job.stop().late, 0);
  EXPECT_THAT(job.panes(),
              ElementsAre("a [" + std::to_string(start) + ',' + std::to_string(start + 10) + ")=2"));
}

TEST_F(KafkaWatermarks, CostNoStepsWhileTheyTrailTheClock) {
  constexpr std::uint64_t count = 5;
  const std::int64_t start = (now() - 1h).time_since_epoch() / 1s;
  Topic topic(broker);
  std::atomic<std::uint64_t> last_step = 0;
  CountJob job(broker, {topic.name()},
               {.windows = sessions(10s),
                .idle_timeout = 100ms,
                .on_event = [&](const Event&, std::uint64_t step) { last_step = step; }});
  for (std::uint64_t sent = 1; sent <= count; ++sent) {
    topic.send(events(0, {start + static_cast<std::int64_t>(sent)}));
    job.await_read(sent);
    job.await([&] { return job.status().idle_splits == 1; });
  }
  // Going idle, waking, a tick and the record itself are four, and a slow answer from the broker adds two.
  EXPECT_LE(last_step, 6 * count);
  EXPECT_THAT(job.panes(), IsEmpty());
}

TEST_F(KafkaWatermarks, CloseAQuietStreamsLastSessionOnlyWithIdleAdvance) {
  Topic topic(broker);
  topic.send(events(0, {1}));
  CountJob staying(broker, {topic.name()}, {.windows = sessions(1s), .idle_timeout = 100ms});
  staying.await([&] { return staying.status().idle_splits == 1; });

  CountJob advancing(broker, {topic.name()},
                     {.windows = sessions(1s), .idle_timeout = 100ms, .idle_advance = true});
  advancing.await_panes(1);
  EXPECT_THAT(advancing.panes(), ElementsAre("a [1,2)=1"));

  EXPECT_EQ(staying.status().watermark, at(1));
  staying.stop();
  EXPECT_THAT(staying.panes(), IsEmpty());
}

}  // namespace
}  // namespace tidemark::kafka_test
