#include <fmt/core.h>

#include "kafka/message_encoder.hpp"
#include "tidemark/io/detail/kafka_client.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark {
namespace io::detail {
namespace {

using namespace std::chrono_literals;

std::string_view remedy_for(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      return "write less in a row, or raise message.max.bytes here and max.message.bytes on the topic";
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT: return "check the brokers, or raise message.timeout.ms";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP: return "stamp messages with the time of sending";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return "if the topic is compacted, give every message a key";
    default: return "check the topic and your rights to it";
  }
}

class Producer final : public TopicWriter {
 public:
  Producer(KafkaConnection connection, std::string topic, KafkaWriteOptions options)
      : connection_(std::move(connection)), name_(std::move(topic)), options_(std::move(options)) {
    check_connection(connection_);
    if (name_.empty()) throw InvalidPipeline("a Kafka sink needs a topic; name one");
  }

  void set_columns(std::vector<Column> columns) override {
    encoder_ = std::make_unique<MessageEncoder>(columns, options_);
  }

  void open() override {
    client_ = std::make_unique<KafkaClient>(
        connection_, KafkaClient::Setup{.type = RD_KAFKA_PRODUCER,
                                        .defaults = {{"enable.idempotence", "true"},
                                                     {"partitioner", "murmur2_random"},
                                                     {"queue.buffering.max.kbytes", "65536"}},
                                        .required = {{"delivery.report.only.error", "true"}},
                                        .notify = options_.notify,
                                        .on_delivery = [this](const auto& message) { note(message.err); }});
    topic_ = client_->topic(name_);
    client_->connect(topic_.get());
    client_->require_partitions(topic_.get(), 5s);
  }

  void encode(const Row& row, const Stamp& stamp, const Value& key, std::string& encoded) const override {
    encoder_->append(encoded, row, stamp, key);
  }

  void write(std::string_view encoded) override {
    while (!encoded.empty()) {
      const OutgoingMessage message = MessageEncoder::take(encoded);
      while (!try_send(message)) serve(10ms);
    }
    serve(0ms);
  }

  // Each message is delivered or has failed within message.timeout.ms.
  void flush() override {
    while (rd_kafka_flush(client_->get(), milliseconds_of(100ms)) != RD_KAFKA_RESP_ERR_NO_ERROR) check();
    check();
  }

 private:
  /// False if the queue is full, and waiting will make room.
  bool try_send(const OutgoingMessage& message) {
    const std::string_view key = message.key.value_or(std::string_view{});
    const auto error = rd_kafka_producev(
        client_->get(), RD_KAFKA_VTYPE_RKT, topic_.get(), RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
        RD_KAFKA_VTYPE_KEY, key.data(), key.size(), RD_KAFKA_VTYPE_VALUE, message.payload.data(),
        message.payload.size(), RD_KAFKA_VTYPE_TIMESTAMP, message.time, RD_KAFKA_VTYPE_END);
    const bool full = error == RD_KAFKA_RESP_ERR__QUEUE_FULL;
    if (full && message.payload.size() <= queue_size()) return false;
    note(full ? RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE : error);
    check();
    return true;
  }

  std::size_t queue_size() const {
    return std::stoull(client_->property("queue.buffering.max.kbytes")) * 1024;
  }

  void serve(Duration timeout) {
    client_->poll(timeout);
    check();
  }

  void note(rd_kafka_resp_err_t error) {
    if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) failure_ = error;
  }

  void check() const {
    if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    const auto fatal = rd_kafka_fatal_error(client_->get(), nullptr, 0);
    const auto cause = fatal == RD_KAFKA_RESP_ERR_NO_ERROR ? failure_ : fatal;
    throw Error(fmt::format("a message was not delivered to the topic \"{}\" of Kafka at {}: {}; {}", name_,
                            client_->brokers(), rd_kafka_err2str(cause), remedy_for(cause)));
  }

  KafkaConnection connection_;
  std::string name_;
  KafkaWriteOptions options_;
  std::unique_ptr<MessageEncoder> encoder_;
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;  // The first.
  std::unique_ptr<KafkaClient> client_;
  Owned<rd_kafka_topic_t> topic_;
};

class RowTopicSink final : public WriterSink<Row> {
 public:
  using WriterSink::WriterSink;

  void encode(const Elements<Row>& rows, std::string& encoded) const override {
    for (std::size_t i = 0; i < rows.size(); ++i) writer().encode(rows.value(i), rows.stamp(i), {}, encoded);
  }
};

}  // namespace

std::unique_ptr<TopicWriter> topic_writer(const KafkaConnection& connection, const std::string& topic,
                                          const KafkaWriteOptions& options) {
  return std::make_unique<Producer>(connection, topic, options);
}

}  // namespace io::detail

std::unique_ptr<Sink<Row>> row_kafka_topic(const KafkaConnection& connection, const std::string& topic,
                                           std::vector<Column> columns, const KafkaWriteOptions& options) {
  auto writer = io::detail::topic_writer(connection, topic, options);
  writer->set_columns(std::move(columns));
  return std::make_unique<io::detail::RowTopicSink>(std::move(writer));
}

}  // namespace tidemark
