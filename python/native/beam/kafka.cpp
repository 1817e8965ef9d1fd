#include "tidemark/sinks/kafka.hpp"

#include <chrono>

#include "beam/ends.hpp"
#include "tidemark/detail/clock.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/sinks/detail/outgoing_message.hpp"

// Beam's transforms give and take a message's bytes, so these ends stand in for the library's formats.

namespace tidemark::python::beam {
namespace {

using sources::detail::BatchSource;
using sources::detail::BatchSplit;
using sources::detail::MessageBatch;

std::string nullable(std::optional<std::string_view> bytes) {
  return bytes ? std::string(1, '\1').append(*bytes) : std::string(1, '\0');
}

class RawMessages final : public Chunk<BeamElement> {
 public:
  RawMessages(std::unique_ptr<MessageBatch> batch, bool has_kafka_times, Timestamp read_at)
      : batch_(std::move(batch)), has_kafka_times_(has_kafka_times), read_at_(read_at) {}

  void decode(Records<BeamElement>& records) override {
    for (const Message& message : batch_->messages()) {
      records.add({.key = nullable(message.key), .value = nullable(message.payload)},
                  has_kafka_times_ ? message.time.value_or(read_at_) : read_at_,
                  has_kafka_times_ ? message.arrival : read_at_);
    }
  }

  [[nodiscard]] Place place(std::size_t item) const override { return place_of(batch_->message(item)); }
  [[nodiscard]] Position position_after(std::size_t item) const override {
    return {batch_->message(item).offset + 1};
  }
  [[nodiscard]] std::string bookmark(std::size_t item) const override { return batch_->bookmark(item); }
  void processed(std::size_t count) override { batch_->processed(count); }

 private:
  std::unique_ptr<MessageBatch> batch_;
  bool has_kafka_times_;
  Timestamp read_at_;
};

class RawPartition final : public sources::detail::SplitWrapper<Split<BeamElement>, BatchSplit> {
 public:
  RawPartition(std::unique_ptr<BatchSplit> split, bool has_kafka_times, const tidemark::detail::Clock& clock)
      : SplitWrapper(std::move(split)), has_kafka_times_(has_kafka_times), clock_(clock) {}

  Polled<BeamElement> poll(const PollRequest& request) override {
    sources::detail::PolledBatch polled = split_->poll(request);
    if (!polled.batch) return {.ended = polled.ended, .backlog = polled.backlog};
    return {.chunk = std::make_unique<RawMessages>(std::move(polled.batch), has_kafka_times_,
                                                   clock_.system_time())};
  }

 private:
  bool has_kafka_times_;
  const tidemark::detail::Clock& clock_;
};

class RawTopics final : public Source<BeamElement> {
  using Splits = std::vector<std::unique_ptr<Split<BeamElement>>>;

 public:
  RawTopics(std::unique_ptr<BatchSource> source, bool has_kafka_times)
      : source_(std::move(source)), has_kafka_times_(has_kafka_times) {}

  [[nodiscard]] SourceTraits traits() const override { return source_->traits(); }
  [[nodiscard]] std::optional<ReadProgress> progress() const override { return source_->progress(); }
  [[nodiscard]] std::string save() const override { return source_->save(); }
  void restore(std::string_view saved) override { source_->restore(saved); }
  void finish() override { source_->finish(); }
  void close() noexcept override { source_->close(); }
  void acknowledge() override { source_->acknowledge(); }

  Splits open(const Notify& notify) override { return raw(source_->open(notify)); }
  Splits discover(const std::function<void()>& wake) override { return raw(source_->discover(wake)); }

 private:
  [[nodiscard]] Splits raw(sources::detail::BatchSplits partitions) const {
    Splits splits;
    for (auto& partition : partitions)
      splits.push_back(std::make_unique<RawPartition>(std::move(partition), has_kafka_times_,
                                                      tidemark::detail::real_clock()));
    return splits;
  }

  std::unique_ptr<BatchSource> source_;
  bool has_kafka_times_;
};

class RawTopicSink final : public sinks::detail::WriterSink<BeamElement> {
 public:
  using WriterSink::WriterSink;

  void encode(const Elements<BeamElement>& elements, std::string& encoded) const override {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const std::string& key = elements.value(i).key;
      const auto& value = std::get<std::string>(elements.value(i).value);
      sinks::MessageAppender message{encoded, 0};
      encoded.append(key, 1);
      message.end_key(key.front() != 0);
      encoded.append(value, 1);
      message.end_payload(value.front() == 0);
      message.finish({});
    }
  }

 private:
  // The writer is given no rows, since the messages are already made.
  [[nodiscard]] sinks::detail::TopicShape shape_for(const StreamTraits& /*traits*/) const override {
    return {};
  }
  [[nodiscard]] sinks::detail::TopicElements elements_of(
      const Elements<BeamElement>& /*all*/) const override {
    return [](const auto& /*visit*/) {};
  }
};

}  // namespace

std::unique_ptr<Source<BeamElement>> kafka_source(const KafkaConnection& connection,
                                                  const std::vector<std::string>& topics,
                                                  const KafkaReadOptions& options, bool has_kafka_times) {
  return std::make_unique<RawTopics>(sources::detail::kafka_batches(connection, topics, options),
                                     has_kafka_times);
}

std::unique_ptr<Sink<BeamElement>> kafka_sink(const KafkaConnection& connection, const std::string& topic) {
  return std::make_unique<RawTopicSink>(
      sinks::detail::topic_writer(connection, topic, {.notify = driver::relay_notice}));
}

}  // namespace tidemark::python::beam
