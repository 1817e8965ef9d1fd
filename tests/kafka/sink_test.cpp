#include <atomic>
#include <map>

#include "kafka/support.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const std::vector<OutputColumn> one_column{{"n"}};

Rows numbers(int count) {
  Rows rows;
  for (int i = 0; i < count; ++i) rows.values.push_back({Value::integer(i)});
  return rows;
}

Lines payloads_for(const Rows& rows) {
  Lines payloads;
  for (const Row& row : rows.values) payloads.push_back(R"({"n":)" + to_string(row[0]) + '}');
  return payloads;
}

void write_to(const Topic& topic, const Rows& rows, const KafkaWriteOptions& options = {},
              const KafkaProperties& properties = {}) {
  write_rows(rows, row_kafka_topic({topic.broker(), properties}, topic.name(), one_column, options));
}

using KafkaSink = WithBroker;

TEST_F(KafkaSink, ChoosesPartitionsAsJavaDoes) {
  // From BuiltInPartitioner.partitionForKey in Kafka 4.1.2.
  const std::map<std::string, std::int32_t> java{
      {"Andy", 5},    {"Bob", 3},      {"user-1", 3},
      {"user-22", 6}, {"user-333", 1}, {"42", 3},
      {"Zoë", 1},     {"", 2},         {"a much longer key than the rest", 6}};
  Rows rows;
  for (const auto& [key, partition] : java) rows.values.push_back({Value::text(key)});
  const Topic topic(broker, 7);
  write_to(topic, rows, {.key = {"n"}});

  std::map<std::string, std::int32_t> ours;
  for (const StoredMessage& message : topic.messages())
    ours[message.key.value_or("none")] = message.partition;
  EXPECT_EQ(ours, java);
}

TEST_F(KafkaSink, MakesKeysFromColumns) {
  const Rows rows{
      {{Value::integer(7), Value::object({{"id", Value::text("x")}})}, {Value{}, Value::object({})}}};
  const auto keys = [&](const Lines& names) {
    const Topic topic(broker);
    write_rows(rows, row_kafka_topic(broker, topic.name(), {{"n"}, {"", OutputColumn::From::members, 1}},
                                     {.key = names}));
    Lines found;
    for (const StoredMessage& message : topic.messages()) found.push_back(message.key.value_or("none"));
    return found;
  };
  EXPECT_THAT(keys({}), ElementsAre("none", "none"));
  EXPECT_THAT(keys({"n"}), ElementsAre("7", "none"));
  EXPECT_THAT(keys({"id", "n"}), ElementsAre(R"(["x",7])", "[null,null]"));
  EXPECT_THAT(failure<InvalidPipeline>(
                  [&] { static_cast<void>(row_kafka_topic(broker, "out", {{"user"}}, {.key = {"usr"}})); }),
              says({"no column \"usr\"", "\"user\""}));
}

TEST_F(KafkaSink, TakesKeysFromAFunctionOfTheElement) {
  const Topic topic(broker);
  Pipeline pipeline;
  const auto parity = [](int n) { return std::string{n % 2 == 0 ? "even" : "odd"}; };
  pipeline.from_values<int>({1, 2}).write(kafka_topic(broker, topic.name()).keyed_by(parity));
  pipeline.run();
  Lines keys;
  for (const StoredMessage& message : topic.messages()) keys.push_back(message.key.value_or("none"));
  EXPECT_THAT(keys, ElementsAre("odd", "even"));
}

TEST_F(KafkaSink, WritesCsvAndEventTimesIfAsked) {
  const Topic topic(broker);
  const Rows rows{{{Value::text("a,b")}}, at(5)};
  write_to(topic, rows, {.format = {.format = Format::csv}, .event_timestamps = true});
  write_to(topic, rows);
  const std::vector<StoredMessage> messages = topic.messages();
  ASSERT_EQ(messages.size(), 2);
  EXPECT_EQ(messages[0].payload, R"("a,b")");
  EXPECT_EQ(messages[0].time, at(5));
  EXPECT_GT(messages[1].time, at(1'700'000'000));
}

TEST_F(KafkaSink, TakesPanesAndLateRecordsWhileTheRunGoesOn) {
  Topic topic(broker);
  const Topic panes(broker);
  const Topic late(broker);
  topic.send(events(0, {1, 12, 2, 16, 3}));
  CountJob job(broker, {topic.name()},
               {.firing = {.allowed_lateness = 5s, .mode = Mode::accumulating},
                .output = panes.name(),
                .late_output = late.name()});
  job.await([&] { return panes.ends() == Offsets{2} && late.ends() == Offsets{1}; });

  const std::string window =
      R"({"user":"a","window_start":"1970-01-01T00:00:00.000Z","window_end":"1970-01-01T00:00:10.000Z",)";
  EXPECT_THAT(payloads_of(panes), ElementsAre(window + R"("events":1,"timing":"on_time","pane":0})",
                                              window + R"("events":2,"timing":"late","pane":1})"));
  EXPECT_EQ(panes.messages().at(0).key, "a");
  EXPECT_THAT(payloads_of(late), ElementsAre(says({R"("time":"1970-01-01T00:00:03.000Z")",
                                                   R"("_watermark":"1970-01-01T00:00:16.000Z")",
                                                   topic.name() + "[0]", R"("unit":"offset","number":4)"})));
}

TEST_F(KafkaSink, WaitsForRoomInAFullQueue) {
  const Topic topic(broker);
  const Rows rows = numbers(2000);
  write_to(topic, rows, {}, {{"queue.buffering.max.messages", "50"}});
  EXPECT_EQ(payloads_of(topic), payloads_for(rows));
}

TEST_F(KafkaSink, FailsTheRunIfAMessageIsRefused) {
  const Topic small(broker, 1, {{"max.message.bytes", "1000"}});
  const auto large = [](std::size_t size) { return Rows{{{Value::text(std::string(size, 'x'))}}}; };
  const auto too_large = says({"not delivered", small.name(), "too large", "max.message.bytes"});
  EXPECT_THAT(failure([&] { write_to(small, large(2000)); }), too_large);
  EXPECT_THAT(failure([&] { write_to(small, large(2'000'000)); }), too_large);
  EXPECT_THAT(failure([&] { write_to(small, large(2000), {}, {{"queue.buffering.max.kbytes", "1"}}); }),
              too_large);

  const Rows from_2099{{{Value{}}}, at(4'070'908'800)};
  EXPECT_THAT(failure([&] { write_to(small, from_2099, {.event_timestamps = true}); }),
              says({"time of sending"}));
  EXPECT_THAT(payloads_of(small), IsEmpty());

  const Topic compacted(broker, 1, {{"cleanup.policy", "compact"}});
  EXPECT_THAT(failure([&] { write_to(compacted, numbers(1)); }), says({"give every message a key"}));
}

TEST_F(KafkaSink, LetsTheBrokerCreateItsTopicUnlessToldNotTo) {
  const std::string name = Topic(broker).name() + "-new";
  const KafkaConnection strict(broker, {{"allow.auto.create.topics", "false"}});
  EXPECT_THAT(
      failure<InvalidPipeline>([&] { write_rows(numbers(1), row_kafka_topic(strict, name, one_column)); }),
      says({"has no topic", name}));
  write_rows(numbers(1), row_kafka_topic(broker, name, one_column));
  EXPECT_THAT(read_rows(broker, {name}, {{"n"}}), ElementsAre("[0]"));
}

TEST(KafkaDelivery, IsRetriedWithoutRepeatsOrDisorder) {
  const MockBroker broker;
  const Topic topic(broker);
  broker.fail_next(MockBroker::Request::produce,
                   {RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, RD_KAFKA_RESP_ERR__TRANSPORT,
                    RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION});
  const Rows rows = numbers(100);
  write_to(topic, rows, {}, {{"batch.num.messages", "10"}, {"max.in.flight", "1"}});
  EXPECT_EQ(payloads_of(topic), payloads_for(rows));
}

TEST(KafkaDelivery, ToABrokerThatIsAwayHoldsBackTheSourceAndThenFails) {
  const MockBroker broker;
  const Topic topic(broker);
  Rows rows = numbers(10'000);
  std::atomic<int> read = 0;
  rows.on_read = [&] {
    if (read++ == 0) broker.go_down();
  };
  Lines notices;
  const KafkaWriteOptions options{.notify = [&](std::string_view line) { notices.emplace_back(line); }};
  EXPECT_THAT(failure([&] {
                write_to(topic, rows, options,
                         {{"queue.buffering.max.messages", "10"}, {"message.timeout.ms", "1000"}});
              }),
              says({"not delivered", "timed out", "message.timeout.ms"}));
  EXPECT_LT(read, 1000);
  EXPECT_THAT(notices, ::testing::Contains(says({"trying again"})));
}

}  // namespace
}  // namespace tidemark::kafka_test
