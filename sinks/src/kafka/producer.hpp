#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tidemark/io/detail/kafka_client.hpp"
#include "tidemark/sinks/detail/outgoing_message.hpp"

namespace tidemark::sinks {

using io::detail::KafkaClient;
using io::detail::Owned;

/// Sends messages in order. After a member has thrown `KafkaError` it can only `abandon`. For one thread at a
/// time.
class Producer {
 public:
  /// With a transactional id it sends only between `begin` and `commit`.
  Producer(const KafkaConnection& connection, Notify notify, const std::string& transactional_id = {});

  [[nodiscard]] std::string cluster_id() const { return client_.cluster_id(); }

  /// Waits for a broker's first answer, which it gets by asking about this topic.
  void connect(const std::string& topic) { client_.connect(handle_of(topic)); }

  /// Throws `InvalidPipeline` if the topic is missing and the broker will not create it.
  void require(const std::string& topic);

  /// Lowers `batch.size` in `connection` if this producer's batches could be too large for the topic, which
  /// would refuse all their messages. Returns whether it did; only a new producer then takes that up.
  [[nodiscard]] bool fit_batches(const std::string& topic, KafkaConnection& connection) const;

  /// Sending waits while the queue is full. `encoded` is what a `MessageEncoder` made.
  void send_all(const std::string& topic, std::string_view encoded);
  void send_to(const std::string& topic, std::int32_t partition, const OutgoingMessage& message);

  /// Waits until the brokers have acknowledged all that was sent.
  void flush();

  /// Shuts out every earlier producer with this id. On return its last transaction has ended, either way.
  void fence();

  void begin();

  /// If it throws, the transaction may or may not have been committed.
  void commit();

  /// Tries to end a transaction that has failed, which would hold up readers until it expired.
  void abandon();

 private:
  struct Failure {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::string topic;
  };

  [[nodiscard]] rd_kafka_topic_t* handle_of(const std::string& topic);
  void send(rd_kafka_topic_t* topic, std::int32_t partition, const OutgoingMessage& message);
  void await(std::string_view action, rd_kafka_error_t* (*request)(rd_kafka_t*, int));
  void check(std::string_view action, const rd_kafka_error_t* error);
  void serve(Duration timeout);
  void note(rd_kafka_resp_err_t code, const rd_kafka_topic_t* topic);
  [[nodiscard]] rd_kafka_resp_err_t cause_of(rd_kafka_resp_err_t code) const;

  Failure failure_;  // The first.
  KafkaClient client_;
  std::map<std::string, Owned<rd_kafka_topic_t>> topics_;
};

}  // namespace tidemark::sinks
