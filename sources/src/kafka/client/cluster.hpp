#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kafka/client/partition_list.hpp"
#include "tidemark/io/detail/kafka_client.hpp"
#include "tidemark/time.hpp"

namespace tidemark::sources {

using io::detail::Clock;
using io::detail::KafkaClient;
using io::detail::TopicList;
using io::detail::TopicLookup;

/// A broker that has just started may deny a topic, or its newest partitions, for a moment.
inline constexpr Duration missing_until_deleted = std::chrono::seconds{10};

[[nodiscard]] inline bool is_silence(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR__TIMED_OUT || error == RD_KAFKA_RESP_ERR__TRANSPORT;
}

/// Asks a cluster about partitions. It has connections of its own, because a broker answers in
/// order, and a fetch may wait for new messages. Safe on several threads at once.
class Cluster {
 public:
  /// Throws if no broker answers.
  Cluster(const KafkaConnection& connection, Notify notify, const Clock& clock);

  [[nodiscard]] KafkaClient& client() { return client_; }
  [[nodiscard]] const Clock& clock() const { return client_.clock(); }
  [[nodiscard]] const KafkaConnection& connection() const { return connection_; }

  /// The topics' partitions, by topic and then number. Throws if a topic is missing.
  [[nodiscard]] std::vector<PartitionId> partitions_of(const std::vector<std::string>& topics) const;

  [[nodiscard]] TopicLookup look_up(const std::string& topic) const;

  // The questions below give nothing if a broker does not answer in time, and may then be asked again.

  [[nodiscard]] std::optional<TopicList> list_topics() const;

  [[nodiscard]] std::optional<Offsets> beginnings(std::span<const PartitionId> partitions) const;

  /// Before the first open transaction, unless the connection reads uncommitted messages.
  [[nodiscard]] std::optional<Offsets> ends(std::span<const PartitionId> partitions) const;

  /// After all transactions, open ones too.
  [[nodiscard]] std::optional<Offsets> high_watermarks(std::span<const PartitionId> partitions) const;

  /// The high watermark, if it is before `offset`.
  [[nodiscard]] std::optional<std::int64_t> end_before(const PartitionId& partition,
                                                       std::int64_t offset) const;

  /// Also true if the broker refuses to say.
  [[nodiscard]] std::optional<bool> may_be_compacted(const std::string& topic) const;

  /// The first that a fetch at the offset gives: a message, the log's end or an error. One call at a time.
  [[nodiscard]] Owned<rd_kafka_message_t> fetch_first(const PartitionId& partition,
                                                      std::int64_t offset) const;

  /// The offsets of the first messages at or after a time, where there are any.
  [[nodiscard]] std::optional<Offsets> offsets_at(Timestamp time,
                                                  std::span<const PartitionId> partitions) const;

 private:
  [[nodiscard]] const KafkaClient& uncommitted() const;
  [[nodiscard]] rd_kafka_topic_t* handle_of(const std::string& topic) const;

  KafkaConnection connection_;
  KafkaClient client_;

  // The client keeps track of a topic's leaders for as long as it has a handle.
  mutable std::mutex topics_mutex_;
  mutable std::map<std::string, Owned<rd_kafka_topic_t>> topics_;

  // A client has one isolation level for all its requests. This one is seldom needed.
  mutable std::once_flag uncommitted_made_;
  mutable std::unique_ptr<KafkaClient> uncommitted_;
};

}  // namespace tidemark::sources
