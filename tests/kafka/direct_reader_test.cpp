#include <array>
#include <random>
#include <tuple>

#include "kafka/direct/reader.hpp"
#include "kafka/support.hpp"

namespace tidemark::kafka_test {
namespace {

using namespace std::chrono_literals;
using io::detail::KafkaClient;
using io::detail::Owned;
using sources::DirectFetcher;
using sources::DirectReader;
using sources::FetchedMessage;
using State = DirectReader::State;

/// An offset, a time in milliseconds, a key and a payload.
using Seen = std::tuple<std::int64_t, std::int64_t, std::optional<std::string>, std::optional<std::string>>;

struct Log {
  std::vector<Seen> messages;
  std::int64_t end = 0;
  State state = State::finished;
};

/// Reads a topic's first partition in both ways, with the same properties.
class Readers {
 public:
  Readers(const Topic& topic, const KafkaProperties& properties)
      : client_({topic.broker(), properties}, {.required = {{"enable.auto.commit", "false"},
                                                            {"enable.partition.eof", "true"},
                                                            {"fetch.wait.max.ms", "1"}}}),
        name_(topic.name()),
        topic_(client_.topic(name_)),
        fetcher_(client_, properties) {
    fetcher_.note_leaders(name_, client_.look_up(topic_.get(), 1min));
  }

  DirectFetcher& fetcher() { return fetcher_; }

  Log by_librdkafka() {
    Log log;
    rd_kafka_consume_start(topic_.get(), 0, 0);
    while (const Owned<rd_kafka_message_t> message{rd_kafka_consume(topic_.get(), 0, 60'000)}) {
      log.end = message->offset;
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) break;
      log.messages.emplace_back(message->offset, rd_kafka_message_timestamp(message.get(), nullptr),
                                testing::copy_of(message->key, message->key_len),
                                testing::copy_of(message->payload, message->len));
    }
    rd_kafka_consume_stop(topic_.get(), 0);
    return log;
  }

  /// It asks again only when it has been woken, as the engine does.
  Log directly(std::int64_t from, std::int64_t until) {
    std::atomic<bool> woken = false;
    DirectReader reader(fetcher_, {name_, 0}, from, until, [&] {
      woken = true;
      woken.notify_one();
    });
    Log log;
    while (reader.state() == State::reading) {
      woken.wait(false);
      woken = false;
      while (const FetchedMessage* message = reader.next()) {
        const Duration time = message->time ? message->time->time_since_epoch() : -1ms;
        log.messages.emplace_back(message->offset, time.count(), message->key, message->payload);
      }
    }
    log.end = reader.position();
    log.state = reader.state();
    return log;
  }

 private:
  KafkaClient client_;
  std::string name_;
  Owned<rd_kafka_topic_t> topic_;
  DirectFetcher fetcher_;
};

class RandomLog {
 public:
  explicit RandomLog(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// Each producer but the first is transactional. They take turns at random, and one is left in mid-course.
  void write(Topic& topic, std::span<Topic, 2> transactional) {
    std::array open{false, false};
    for (int turn = 0; turn < 40; ++turn) {
      const std::size_t who = below(3);
      if (who == 2) {
        topic.send(messages());
      } else if (open.at(who) && below(2) == 0) {
        below(2) == 0 ? transactional[who].commit() : transactional[who].abort();
        open.at(who) = false;
      } else {
        if (!std::exchange(open.at(who), true)) transactional[who].begin();
        transactional[who].send_to(topic.name(), messages());
      }
    }
    for (const std::size_t who : {0, 1}) {
      if (open.at(who)) transactional[who].abort();
    }
    topic.settle();
    transactional[0].begin();
    transactional[0].send_to(topic.name(), messages());
    topic.send(messages());
  }

 private:
  std::vector<StoredMessage> messages() {
    std::vector<StoredMessage> made(1 + below(30));
    for (StoredMessage& message : made) {
      message = {.payload = bytes(below(40) == 0 ? 100'000 : 200),
                 .key = bytes(8),
                 .time = Timestamp{Duration{1 + below(std::size_t{1} << 40U)}},
                 .has_header = below(3) == 0};
    }
    return made;
  }

  /// Few enough values that they compress.
  std::optional<std::string> bytes(std::size_t most) {
    if (below(8) == 0) return std::nullopt;
    std::string made(below(8) == 0 ? 0 : below(most), '\0');
    for (char& byte : made) byte = below(8) == 0 ? static_cast<char>(below(256)) : '\0';
    return made;
  }

  std::mt19937_64 random_;
};

struct Packing {
  std::string producer;
  std::string broker;  ///< It packs anew with Java's libraries, whose frames differ from librdkafka's.
  std::string time = "CreateTime";
};

class KafkaDirectReader : public WithBroker {
 protected:
  void expect_agreement(unsigned seed, const Packing& packing) const {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto sending = [&](KafkaProperties properties) {
      properties.insert({{"compression.type", packing.producer}, {"retry.backoff.ms", "5"}});
      return properties;
    };
    Topic topic(broker, 1, {{"compression.type", packing.broker}, {"message.timestamp.type", packing.time}},
                sending({}));
    std::array others{Topic(broker, 1, {}, sending({{"transactional.id", topic.name() + 'a'}})),
                      Topic(broker, 1, {}, sending({{"transactional.id", topic.name() + 'b'}}))};
    RandomLog random(seed);
    random.write(topic, others);

    for (const char* isolation : {"read_committed", "read_uncommitted"}) {
      for (const char* fetch_size : {"1", "5000", "1000000"}) {
        SCOPED_TRACE(std::string(isolation) + ", fetching " + fetch_size);
        Readers readers(topic, {{"isolation.level", isolation}, {"max.partition.fetch.bytes", fetch_size}});
        const Log expected = readers.by_librdkafka();
        ASSERT_GT(expected.messages.size(), 50);
        expect_from_anywhere(readers, expected, random);
      }
    }
    others[0].abort();
  }

 private:
  static void expect_from_anywhere(Readers& readers, const Log& expected, RandomLog& random) {
    for (int start = 0; start < 8; ++start) {
      const auto from = static_cast<std::int64_t>(start == 0 ? 0 : random.below(expected.end));
      std::vector<Seen> owed = expected.messages;
      std::erase_if(owed, [&](const Seen& message) { return std::get<0>(message) < from; });
      const Log read = readers.directly(from, expected.end);
      EXPECT_EQ(read.state, State::finished) << "from " << from;
      EXPECT_EQ(read.end, expected.end) << "from " << from;
      EXPECT_TRUE(read.messages == owed) << "from " << from;
    }
  }
};

TEST_F(KafkaDirectReader, AgreesWithLibrdkafkaOnPlainLogs) {
  expect_agreement(1, {"none", "producer"});
  expect_agreement(2, {"none", "producer", "LogAppendTime"});
}

TEST_F(KafkaDirectReader, AgreesWithLibrdkafkaOnWhatThatCompressed) {
  for (unsigned seed = 10; const char* codec : {"gzip", "snappy", "lz4", "zstd"})
    expect_agreement(seed++, {codec, "producer"});
}

TEST_F(KafkaDirectReader, AgreesWithLibrdkafkaOnWhatJavaCompressed) {
  for (unsigned seed = 20; const char* codec : {"gzip", "snappy", "lz4", "zstd"})
    expect_agreement(seed++, {"none", codec});
}

TEST_F(KafkaDirectReader, GivesUpWhereTheLogHasNothing) {
  Topic topic(broker);
  topic.send(events(0, {1, 2, 3, 4}));
  topic.delete_before(0, 2);
  Readers readers(topic, {});
  for (const auto& [from, end] : {std::pair{0, 0}, {2, 4}, {4, 4}, {5, 5}}) {
    const Log read = readers.directly(from, 10);
    EXPECT_EQ(read.state, State::given_up);
    EXPECT_EQ(read.end, end);
    EXPECT_EQ(read.messages.size(), end - from);
  }
}

TEST_F(KafkaDirectReader, AsksForNoMoreWhileItHasOverItsShare) {
  Topic topic(broker, 1, {}, {{"linger.ms", "1000"}});
  topic.send(std::vector(10, StoredMessage{std::string(1000, 'x')}));
  topic.send({{"last"}});
  Readers readers(topic, {{"max.partition.fetch.bytes", "2000"}});
  DirectReader reader(readers.fetcher(), {topic.name(), 0}, 0, 11, nullptr);
  testing::wait_until([&] { return reader.next() != nullptr; });
  topic.delete_before(0, 11);
  testing::wait_until([&] { return reader.next() == nullptr && reader.state() != State::reading; });
  EXPECT_EQ(reader.state(), State::given_up);
}

TEST_F(KafkaDirectReader, FetchesMoreThanASmallShareUnlessTheUserChoseIt) {
  const KafkaProperties small{{"max.partition.fetch.bytes", "32768"}};
  const KafkaClient client({broker, small}, {});
  const auto fetch_size = [&](const KafkaProperties& given) {
    return DirectFetcher(client, given).fetch({"clicks", 0}, 0, [](const auto&) {}).max_bytes;
  };
  EXPECT_EQ(fetch_size({}), 262'144);
  EXPECT_EQ(fetch_size(small), 32'768);
}

}  // namespace
}  // namespace tidemark::kafka_test
