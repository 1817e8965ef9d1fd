#include "kafka/support.hpp"
#include "tidemark/pipeline.hpp"
#include "tidemark/sinks/detail/outgoing_message.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::string_view_literals;
using ::testing::ElementsAre;

std::vector<MessageHeader> all_of(const MessageHeaders& headers) {
  std::vector<MessageHeader> all;
  for (const MessageHeader& header : headers) all.push_back(header);
  return all;
}

TEST(MessageHeaders, GiveBackWhatWasAppendedAsFarAsItIsWhole) {
  const std::string long_value(300, 'x');
  const std::vector<MessageHeader> headers{{"a", "1"}, {"", ""}, {"b", long_value}, {"a", "2"}, {"b", {}}};
  std::string bytes;
  std::vector<std::size_t> ends;
  for (const MessageHeader& header : headers) {
    MessageHeaders::append(bytes, header);
    ends.push_back(bytes.size());
  }
  EXPECT_EQ(MessageHeaders(bytes).last("a"), "2");
  EXPECT_EQ(MessageHeaders(bytes).last("b"), std::nullopt);
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    const std::string start = bytes.substr(0, size);
    const auto whole = std::ranges::upper_bound(ends, size) - ends.begin();
    EXPECT_EQ(all_of(MessageHeaders(start)), std::vector(headers.begin(), headers.begin() + whole));
  }
}

TEST(OutgoingMessage, IsReadAsTheFirstReleaseStoredIt) {
  std::string_view stored = "\7\0\0\0\0\0\0\0\1\0\0\0\0\2\0\0\0\0\1k{}"sv;
  const sinks::OutgoingMessage message = sinks::take_message(stored);
  EXPECT_EQ(message.time, 7);
  EXPECT_EQ(message.key, "k");
  EXPECT_EQ(message.payload, "{}");
  EXPECT_TRUE(message.headers.empty() && stored.empty());
}

struct Traced {
  std::int64_t n = 0;
  std::string trace;
};
BOOST_DESCRIBE_STRUCT(Traced, (), (n, trace))

using KafkaLibrary = WithBroker;

TEST_F(KafkaLibrary, WritesAndReadsHeadersAndNeverMatchesItsOwnOutput) {
  const Topic input(broker);
  const Topic output(broker);
  Pipeline fill;
  const KafkaWriteOptions with_header{.headers = {{"trace-id", "trace"}}};
  fill.from_values<Traced>({{1, "a"}}).write(kafka_topic(broker, input.name(), with_header));
  fill.from_values<Traced>({{2, "b"}}).write(kafka_topic(broker, output.name(), with_header));
  fill.run();

  Pipeline copy;
  const std::string both = "^(" + input.name() + '|' + output.name() + ")$";
  copy.read(kafka<Traced>(broker, both, to_the_end, {.fields = {{"trace", "_headers.trace-id"}}}))
      .write(kafka_topic(broker, output.name()));
  copy.run();
  EXPECT_THAT(payloads_of(output), ElementsAre(R"({"n":2,"trace":"b"})", R"({"n":1,"trace":"a"})"));
}

TEST_F(KafkaLibrary, AddsTheWindowToAKeyedElementsKeyAndWritesBareAvro) {
  const Topic topic(broker);
  const OutputSchema schema{.text = R"({"type":"record","name":"Count","fields":[
      {"name":"trace","type":"string"},{"name":"n","type":"int"}]})"};
  Pipeline pipeline;
  pipeline
      .from_values<Traced>({{1, "a"}, {2, "a"}},
                           ReadOptions<Traced>{}.event_time([](const Traced& each) { return at(each.n); }))
      .key_by(&Traced::trace)
      .window(fixed(std::chrono::seconds{10}))
      .combine(count())
      .write(kafka_topic(broker, topic.name(), {.tombstones = true, .value_schema = schema})
                 .columns({"trace", "n"}));
  pipeline.run();
  const std::vector<StoredMessage> messages = topic.messages();
  ASSERT_EQ(messages.size(), 1);
  EXPECT_EQ(messages[0].key, R"(["a","1970-01-01T00:00:00.000Z","1970-01-01T00:00:10.000Z"])");
  EXPECT_EQ(messages[0].payload, "\2a\4");
}

}  // namespace
}  // namespace tidemark::kafka_test
