#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidemark/io/kafka.hpp"
#include "tidemark/io/output_schema.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/topic_sink.hpp"
#include "tidemark/sinks/header_column.hpp"
#include "tidemark/sinks/table_options.hpp"
#include "tidemark/source.hpp"

// An element becomes one message, whose payload is the line that a file would get, without its line break, or
// else Avro or Protobuf. Keys choose partitions as in Java's client. Retries neither repeat nor reorder
// messages, and a run succeeds only once the brokers have acknowledged all of them.
//
// With state and `Delivery::exactly_once`, messages wait for the next checkpoint, which stores them. They are
// then sent in transactions, so a consumer that reads only committed messages sees each once, whatever
// crashes. Otherwise they are sent at once, and a restart repeats those after the last checkpoint.

namespace tidemark {

struct KafkaWriteOptions {
  /// The columns that make a message's key: the text of one, or a JSON list of several. A lone null is no
  /// key. A name that no column has is looked up in the `OutputColumn::From::members` of each row.
  std::vector<std::string> key;

  /// JSON by default. CSV has no header, so its columns must be named.
  WriteOptions format;

  /// Stamps a message with its element's event time, not the time of sending. Brokers delete by this stamp,
  /// and may refuse one in the future.
  bool event_timestamps = false;

  /// Told of trouble that does not end the run, such as a broker that is away.
  Notify notify;

  std::vector<HeaderColumn> headers;

  /// Makes a compacted topic hold the current rows. The bounds of a row's window are added to its key, and a
  /// retraction is a message without a value, unless the same step replaces its row.
  bool tombstones = false;

  /// For `tombstones`, in place of a key: each window has only one row.
  bool row_per_window = false;

  /// In place of `format`, and of a key's text. A row that a schema cannot hold ends the run.
  std::optional<OutputSchema> value_schema;
  std::optional<OutputSchema> key_schema;

  /// For those schemas, as in `TableOptions`.
  ColumnTypes types;
  TableTimes times;
};

/// Writes `columns` of each row to a topic. Wrong options throw `InvalidPipeline` here, and a topic that is
/// missing, and that the broker will not create, when the run starts. The run throws `Error` if no broker
/// answers at its start, or if a message cannot be delivered.
[[nodiscard]] std::unique_ptr<Sink<Row>> row_kafka_topic(const KafkaConnection& connection,
                                                         const std::string& topic,
                                                         std::vector<OutputColumn> columns,
                                                         const KafkaWriteOptions& options = {});

namespace sinks::detail {

[[nodiscard]] std::unique_ptr<TopicWriter> topic_writer(const KafkaConnection& connection,
                                                        const std::string& topic,
                                                        const KafkaWriteOptions& options);

/// Throws what opening the sink would, if the options do not suit the shape. It connects to nothing.
void check_topic(const std::string& topic, const TopicShape& shape, const KafkaWriteOptions& options);

}  // namespace sinks::detail

/// A `SinkFactory` for a topic with the columns that `columns_of` gives. Unless the options or `keyed_by` say
/// otherwise, the key of a `Keyed` element is its message's key, and other elements have none.
template <class KeyOf = sinks::detail::DefaultKey>
struct KafkaTopic {
  KafkaConnection connection;
  std::string topic;
  KafkaWriteOptions options;
  std::vector<std::string> names;
  KeyOf key_of;

  /// Names the columns of the key and the value, in order.
  [[nodiscard]] KafkaTopic columns(std::vector<std::string> all) const {
    return {connection, topic, options, std::move(all), key_of};
  }

  /// Takes each key from a function or member of the element, which runs on several threads at once.
  template <class F>
  [[nodiscard]] KafkaTopic<F> keyed_by(F function) const {
    return {connection, topic, options, names, std::move(function)};
  }

  template <class T>
    requires std::invocable<const KeyOf&, const T&>
  [[nodiscard]] std::unique_ptr<Sink<T>> make() const {
    return std::make_unique<sinks::detail::TopicSink<T, KeyOf>>(
        sinks::detail::topic_writer(connection, topic, options), names, key_of);
  }
};

/// As `row_kafka_topic`, for any stream, those of late and bad records too:
///
///     sessions.write(kafka_topic("localhost:9092", "sessions").columns({"user", "clicks"}))
///     clicks.write(kafka_topic("localhost:9092", "clicks").keyed_by(&Click::userId))
[[nodiscard]] inline KafkaTopic<> kafka_topic(KafkaConnection connection, std::string topic,
                                              KafkaWriteOptions options = {}) {
  return {std::move(connection), std::move(topic), std::move(options)};
}

}  // namespace tidemark
