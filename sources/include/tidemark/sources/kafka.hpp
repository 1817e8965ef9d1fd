#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tidemark/io/kafka.hpp"
#include "tidemark/io/mapping.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/source.hpp"
#include "tidemark/sources/detail/message_source.hpp"

namespace tidemark {

enum class KafkaOffset : std::uint8_t {
  earliest,  ///< The oldest message that is kept.
  latest,    ///< The log's end when the run begins.
  committed  ///< The group's offset, or `earliest` where it has none. Stages then need `RunOptions::state`.
};

/// A place in each partition. A time stands for the first message whose Kafka time is not before it.
using KafkaPosition = std::variant<KafkaOffset, Timestamp>;

struct KafkaReadOptions {
  KafkaPosition start = KafkaOffset::earliest;

  /// `latest` or a time; the message there is not read. With none the source is endless.
  std::optional<KafkaPosition> stop;

  /// If not empty, the offsets of processed messages are committed under this name, for lag monitors and for
  /// `committed`. The source never joins the group: it reads all partitions.
  std::string group;

  FormatOptions format;          ///< JSON by default, or text.
  PayloadFormat payload_format;  ///< In place of `format`, such as for Avro.

  /// For a start at `committed`, and sinks that keep nothing of a run that fails: offsets are committed only
  /// once the sinks have. With a `stop` that is always so.
  bool commit_at_end = false;

  /// False says that no field, payload format or journal needs the messages' headers, which saves a little
  /// time.
  bool headers = true;

  [[nodiscard]] bool defers_commits() const {
    return start == KafkaPosition{KafkaOffset::committed} && (stop || commit_at_end);
  }
};

/// Reads `fields` from the committed messages of `topics`, a row a message. See `Message` for the fields that
/// every message has.
///
/// Each partition is one split, and an endless source takes up new ones as they appear. Unless the
/// `ReadOptions` say otherwise, event time is Kafka's timestamp, the watermark delay is 5 s, and bad
/// messages, tombstones among them, are skipped. A message arrives at the earlier of its Kafka time and now;
/// in a fixed range always at its Kafka time, so that every run gives the same output.
///
/// A topic may be a pattern: a name with `*` in it, or an RE2 expression that begins with `^`. It matches
/// neither the pipeline's own output nor, unless it begins with `_`, a name that does. A topic that appears
/// later is read from its beginning, and one that has been read may be deleted.
///
/// A checkpoint overrides the start of each topic that it knows, and the stop of a fixed range.
///
/// Wrong options throw `InvalidPipeline` here, and a missing topic when the run starts. The run throws
/// `Error` if no broker answers at its start, if messages are deleted before they are read, or if a log is
/// truncated or made anew, during the run or since its checkpoint. It waits out any later outage.
[[nodiscard]] std::unique_ptr<Source<Row>> row_kafka(const KafkaConnection& connection,
                                                     const std::vector<std::string>& topics,
                                                     const std::vector<Field>& fields,
                                                     const KafkaReadOptions& options = {});

namespace sources::detail {

[[nodiscard]] std::unique_ptr<BatchSource> kafka_batches(const KafkaConnection& connection,
                                                         const std::vector<std::string>& topics,
                                                         const KafkaReadOptions& options);

}  // namespace sources::detail

/// As `row_kafka`, but each message becomes a described struct, whose members name the fields:
///
///     kafka<Click>("localhost:9092", "clicks")
///     kafka<Click>("localhost:9092", "clicks", {.stop = KafkaOffset::latest}, {.fields = {{"id", "_key"}}})
template <detail::Described T>
[[nodiscard]] std::unique_ptr<Source<T>> kafka(const KafkaConnection& connection,
                                               const std::vector<std::string>& topics,
                                               const KafkaReadOptions& options = {},
                                               const Mapping& mapping = {}) {
  const StructReader<T> reader(mapping);
  return sources::detail::message_source<T>(
      sources::detail::kafka_batches(connection, topics, options),
      std::make_unique<MessageReader>(reader.fields(), options.format, options.payload_format),
      sources::detail::FillStruct<T>{reader});
}

template <detail::Described T, std::convertible_to<std::string> Topic>
[[nodiscard]] std::unique_ptr<Source<T>> kafka(const KafkaConnection& connection, const Topic& topic,
                                               const KafkaReadOptions& options = {},
                                               const Mapping& mapping = {}) {
  return kafka<T>(connection, std::vector<std::string>{topic}, options, mapping);
}

}  // namespace tidemark
