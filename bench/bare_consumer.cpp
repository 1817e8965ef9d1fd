// The least that a librdkafka consumer can do: it counts a topic's messages, and prints the count.

#include <librdkafka/rdkafka.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Tally {
  std::int64_t messages = 0;
  int ended_partitions = 0;
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
};

Owned<rd_kafka_t> make_consumer(std::span<char*> properties) {
  std::array<char, 512> why{};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  const auto set = [&](const std::string& property) {
    const std::size_t equals = property.find('=');
    if (rd_kafka_conf_set(conf, property.substr(0, equals).c_str(), property.substr(equals + 1).c_str(),
                          why.data(), why.size()) != RD_KAFKA_CONF_OK)
      throw std::runtime_error(why.data());
  };
  for (const char* property :
       {"enable.partition.eof=true", "enable.auto.commit=false", "enable.auto.offset.store=false"})
    set(property);
  for (const char* property : properties) set(property);
  Owned<rd_kafka_t> consumer(rd_kafka_new(RD_KAFKA_CONSUMER, conf, why.data(), why.size()), rd_kafka_destroy);
  if (!consumer) throw std::runtime_error(why.data());
  return consumer;
}

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

int partitions_of(rd_kafka_t* consumer, rd_kafka_topic_t* topic) {
  const rd_kafka_metadata_t* metadata = nullptr;
  check(rd_kafka_metadata(consumer, 0, topic, &metadata, 10'000));
  const Owned<const rd_kafka_metadata_t> owner(metadata, rd_kafka_metadata_destroy);
  check(metadata->topics[0].err);
  return metadata->topics[0].partition_cnt;
}

void discard(rd_kafka_message_t* message, void* opaque) {
  Tally& tally = *static_cast<Tally*>(opaque);
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ++tally.messages;
  } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    ++tally.ended_partitions;
  } else {
    tally.error = message->err;
  }
}

std::int64_t count_messages(rd_kafka_t* consumer, const char* name) {
  const Owned<rd_kafka_topic_t> topic(rd_kafka_topic_new(consumer, name, nullptr), rd_kafka_topic_destroy);
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(consumer), rd_kafka_queue_destroy);
  const int partitions = partitions_of(consumer, topic.get());
  for (int partition = 0; partition < partitions; ++partition)
    rd_kafka_consume_start_queue(topic.get(), partition, 0, queue.get());

  // A callback takes the whole queue under one lock, which is librdkafka's fastest way.
  Tally tally;
  while (tally.ended_partitions < partitions && tally.error == RD_KAFKA_RESP_ERR_NO_ERROR)
    rd_kafka_consume_callback_queue(queue.get(), 100, discard, &tally);
  for (int partition = 0; partition < partitions; ++partition) rd_kafka_consume_stop(topic.get(), partition);
  check(tally.error);
  return tally.messages;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::runtime_error("give TOPIC bootstrap.servers=HOST:PORT [NAME=VALUE]...");
  const Owned<rd_kafka_t> consumer = make_consumer(std::span(arguments, count).subspan(2));
  std::cout << count_messages(consumer.get(), arguments[1]) << '\n';
} catch (const std::exception& error) {
  std::cerr << "bare_consumer: " << error.what() << '\n';
  return 1;
}
