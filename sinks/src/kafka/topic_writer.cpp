#include "kafka/outbox.hpp"
#include "tidemark/io/detail/topic_pattern.hpp"
#include "tidemark/sinks/detail/message_encoder.hpp"
#include "tidemark/sinks/kafka.hpp"

namespace tidemark {
namespace sinks {

using detail::topic_elements;
using detail::TopicWriter;
using detail::WriterSink;
using io::detail::check_connection;
using io::detail::WrittenTopic;

namespace {

/// Sends through an outbox for exactly-once delivery, and otherwise straight through a producer.
class KafkaWriter final : public TopicWriter {
 public:
  KafkaWriter(KafkaConnection connection, std::string topic, KafkaWriteOptions options)
      : connection_(std::move(connection)), topic_(std::move(topic)), options_(std::move(options)) {
    check_connection(connection_);
    if (topic_.empty()) throw InvalidPipeline("a Kafka sink needs a topic; name one");
  }

  std::any destination() const override {
    const auto cluster_id = [connection = connection_] {
      KafkaClient client(connection, {});
      client.connect(nullptr);
      return client.cluster_id();
    };
    return WrittenTopic{connection_.brokers, topic_, cluster_id};
  }

  void recover(const Recovery& recovery) override {
    const bool exactly_once = recovery.delivery == Delivery::exactly_once;
    if (!exactly_once && !Outbox::has_uncommitted(recovery)) return;
    outbox_ = std::make_unique<Outbox>(connection_, topic_, options_.notify, recovery);
    if (!exactly_once) outbox_.reset();
  }

  // An outbox would shut out the producer of a run that is under way.
  void dry_run(const Recovery& recovery) override {
    if (!Outbox::has_uncommitted(recovery)) return;
    Producer producer(connection_, options_.notify);
    producer.connect(topic_);
    Outbox::require_cluster(recovery, producer.cluster_id());
  }

  void open(const TopicShape& shape) override {
    encoder_ = std::make_unique<MessageEncoder>(topic_, shape, options_);
    encoder_->open();
    if (outbox_) return outbox_->open();
    connect();
    if (producer_->fit_batches(topic_, connection_)) connect();
  }

  void encode(const TopicElements& elements, std::string& encoded) const override {
    if (!encoder_->has_schema()) encoder_->append(encoded, elements);
  }

  // A schema is registered before a message with its id is sent or stored, so a checkpoint's output can be
  // committed without the registry.
  void write(const TopicElements& elements, std::string_view encoded) override {
    if (encoder_->has_schema()) {
      in_order_.clear();
      encoder_->append(in_order_, elements);
      encoded = in_order_;
    }
    outbox_ ? outbox_->add(encoded) : producer_->send_all(topic_, encoded);
  }

  // A producer's queue might never empty while more is written, so it is flushed here, between writes.
  std::unique_ptr<Transaction> cut(const Checkpoint& checkpoint) override {
    flush();
    return outbox_ ? outbox_->cut(checkpoint) : nullptr;
  }

  void flush() override {
    if (producer_) producer_->flush();
  }

 private:
  void connect() {
    producer_ = std::make_unique<Producer>(connection_, options_.notify);
    producer_->connect(topic_);
    producer_->require(topic_);
  }

  KafkaConnection connection_;
  std::string topic_;
  KafkaWriteOptions options_;
  std::unique_ptr<MessageEncoder> encoder_;
  std::string in_order_;
  std::unique_ptr<Outbox> outbox_;
  std::unique_ptr<Producer> producer_;
};

class RowTopicSink final : public WriterSink<Row> {
 public:
  RowTopicSink(std::unique_ptr<TopicWriter> writer, std::vector<OutputColumn> columns)
      : WriterSink(std::move(writer)), columns_(std::move(columns)) {}

 private:
  TopicShape shape_for(const StreamTraits& traits) const override {
    return {.columns = columns_, .traits = traits};
  }
  TopicElements elements_of(const Elements<Row>& rows) const override { return topic_elements(rows); }

  std::vector<OutputColumn> columns_;
};

}  // namespace

std::unique_ptr<TopicWriter> detail::topic_writer(const KafkaConnection& connection, const std::string& topic,
                                                  const KafkaWriteOptions& options) {
  return std::make_unique<KafkaWriter>(connection, topic, options);
}

}  // namespace sinks

std::unique_ptr<Sink<Row>> row_kafka_topic(const KafkaConnection& connection, const std::string& topic,
                                           std::vector<OutputColumn> columns,
                                           const KafkaWriteOptions& options) {
  auto writer = sinks::detail::topic_writer(connection, topic, options);
  sinks::detail::check_topic(topic, {.columns = columns}, options);
  return std::make_unique<sinks::RowTopicSink>(std::move(writer), std::move(columns));
}

}  // namespace tidemark
