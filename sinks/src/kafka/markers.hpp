#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "kafka/producer.hpp"

namespace tidemark::sinks {

/// How far a sink's output has been committed. Each of its transactions writes one to a compacted topic, with
/// the transactional id as the key.
struct Marker {
  /// A count of `messages` that spares the next run from reading them to learn that none is left.
  static constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t checkpoint = 0;
  std::uint64_t messages = 0;  ///< Of that checkpoint's output.
  std::uint64_t run = 0;       ///< Drawn by the process that wrote it.

  friend bool operator==(const Marker&, const Marker&) = default;
};

/// The topic of markers, which all jobs on a cluster share. Its members throw `KafkaError`.
class Markers {
 public:
  static constexpr const char* topic = "_tidemark_commits";

  /// Creates the topic if it is missing.
  Markers(const KafkaConnection& connection, const Notify& notify);

  /// The last that was committed under this id, whose producers must have been fenced.
  [[nodiscard]] std::optional<Marker> last_of(const std::string& id);

  /// Adds one to the producer's open transaction.
  static void write(Producer& producer, const std::string& id, const Marker& marker);

 private:
  const KafkaConnection& connection_;
  const Notify& notify_;
  KafkaClient uncommitted_;
  Owned<rd_kafka_topic_t> handle_;
};

}  // namespace tidemark::sinks
