#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/detail/deadline.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// A client cannot be destroyed while any object that came from it is alive, so each has an owner.
struct KafkaDeleter {
  void operator()(rd_kafka_t* client) const { rd_kafka_destroy(client); }
  void operator()(rd_kafka_conf_t* conf) const { rd_kafka_conf_destroy(conf); }
  void operator()(rd_kafka_topic_t* topic) const { rd_kafka_topic_destroy(topic); }
  void operator()(rd_kafka_queue_t* queue) const { rd_kafka_queue_destroy(queue); }
  void operator()(rd_kafka_event_t* event) const { rd_kafka_event_destroy(event); }
  void operator()(rd_kafka_AdminOptions_t* options) const { rd_kafka_AdminOptions_destroy(options); }
  void operator()(rd_kafka_error_t* error) const { rd_kafka_error_destroy(error); }
  void operator()(rd_kafka_message_t* message) const { rd_kafka_message_destroy(message); }
  void operator()(rd_kafka_headers_t* headers) const { rd_kafka_headers_destroy(headers); }
  void operator()(rd_kafka_NewTopic_t* request) const { rd_kafka_NewTopic_destroy(request); }
  void operator()(const rd_kafka_metadata_t* metadata) const { rd_kafka_metadata_destroy(metadata); }
  void operator()(rd_kafka_topic_partition_list_t* list) const {
    rd_kafka_topic_partition_list_destroy(list);
  }
};

template <class T>
using Owned = std::unique_ptr<T, KafkaDeleter>;

/// An error with librdkafka's code, by which a caller can tell whether to try again.
class KafkaError : public Error {
 public:
  KafkaError(rd_kafka_resp_err_t code, const std::string& message) : Error(message), code_(code) {}

  [[nodiscard]] rd_kafka_resp_err_t code() const noexcept { return code_; }

 private:
  rd_kafka_resp_err_t code_;
};

/// Throws `InvalidPipeline` if there are no brokers, or librdkafka refuses a property's name or value.
void check_connection(const KafkaConnection& connection);

struct BrokerAddress {
  std::string host;
  int port = 0;

  friend auto operator<=>(const BrokerAddress&, const BrokerAddress&) = default;
};

/// What a broker said of a topic.
struct TopicLookup {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::int32_t partitions = 0;
  std::map<std::int32_t, BrokerAddress> leaders;  ///< Of the partitions that have one.
};

using TopicList = std::map<std::string, TopicLookup>;

class KafkaHandle;

/// A librdkafka handle that prints nothing, and keeps secrets out of what it says. Safe on several threads.
class KafkaClient {
 public:
  /// Is told of each request that has been sent, by its number in Kafka's protocol. It is called on
  /// librdkafka's threads, perhaps after the client is gone, so it must own what it uses.
  using OnRequest = std::function<void(std::int32_t broker, std::int16_t api_key)>;

  struct Setup {
    rd_kafka_type_t type = RD_KAFKA_CONSUMER;
    KafkaProperties defaults;  ///< The connection's properties override these,
    KafkaProperties required;  ///< and these override the connection's.
    Notify notify;
    std::function<void(const rd_kafka_message_t&)> on_delivery;  ///< Called from `poll`. It must not throw.
    OnRequest on_request;
    const Clock* clock = &real_clock();  ///< For the time-outs of the client and of its users.
  };

  /// Throws `InvalidPipeline` if the properties are wrong.
  KafkaClient(KafkaConnection connection, Setup setup);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;

  /// Drops what is unsent, and returns within seconds whatever the brokers and librdkafka do.
  ~KafkaClient();

  [[nodiscard]] rd_kafka_t* get() const;
  [[nodiscard]] const Clock& clock() const { return *setup_.clock; }
  [[nodiscard]] const std::string& brokers() const { return connection_.brokers; }

  /// The value in force, which may be a secret.
  [[nodiscard]] std::string property(const char* name) const;

  /// Waits for a broker's first answer, about a topic or else about none. Throws `KafkaError` within seconds
  /// if none comes.
  void connect(rd_kafka_topic_t* topic);

  /// As the brokers gave it on connecting. Empty if they gave none.
  [[nodiscard]] std::string cluster_id() const;

  [[nodiscard]] Owned<rd_kafka_topic_t> topic(const std::string& name) const;
  [[nodiscard]] TopicLookup look_up(rd_kafka_topic_t* topic, Duration timeout) const;

  /// The topics that the client has the right to know of. Nothing if no broker answers.
  [[nodiscard]] std::optional<TopicList> list_topics(Duration timeout) const;

  /// Gives a topic that is being created this long to appear. Throws `InvalidPipeline`, with the nearest
  /// name, if it does not; and `Error` if it cannot be used.
  std::int32_t require_partitions(rd_kafka_topic_t* topic, Duration max_wait) const;

  /// Serves errors and delivery reports.
  void poll(Duration timeout = {}) const;

  /// Tells the user, unless they have been told something in the last ten seconds.
  void warn(std::string_view trouble);

 private:
  struct Trouble {
    rd_kafka_resp_err_t code;
    std::string reason;
  };

  void note(rd_kafka_resp_err_t code, const char* reason);
  [[nodiscard]] std::optional<Trouble> trouble();
  [[nodiscard]] std::string remedy_for(rd_kafka_resp_err_t code) const;
  [[noreturn]] void refuse_missing(const std::string& topic) const;

  KafkaConnection connection_;
  Setup setup_;

  std::mutex mutex_;
  bool connected_ = false;
  std::optional<Trouble> trouble_;  // The most telling one before any broker answered.
  std::optional<SteadyTime> warned_at_;

  std::unique_ptr<KafkaHandle> handle_;
};

/// A timeout as librdkafka takes it.
[[nodiscard]] constexpr int milliseconds_of(Duration timeout) { return static_cast<int>(timeout.count()); }

}  // namespace tidemark::io::detail
