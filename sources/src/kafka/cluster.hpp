#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidemark/io/detail/kafka_client.hpp"

namespace tidemark::io::detail {

struct PartitionId {
  std::string topic;
  std::int32_t number = 0;
};

/// One for each of a list of partitions.
using Offsets = std::vector<std::int64_t>;

/// In place of an offset that does not exist or could not be had. All such are negative.
inline constexpr std::int64_t no_offset = -1;

/// Asks a cluster about partitions and groups. It has connections of its own, because a broker answers in
/// order, and a fetch may wait for new messages. Safe on several threads at once.
class Cluster {
 public:
  /// Throws if no broker answers, or a topic is missing.
  Cluster(const KafkaConnection& connection, const std::vector<std::string>& topics, Notify notify);

  [[nodiscard]] KafkaClient& client() { return client_; }

  /// The partitions that there were at the start, by topic and then number.
  [[nodiscard]] const std::vector<PartitionId>& first_partitions() const { return first_partitions_; }

  [[nodiscard]] TopicLookup look_up(const std::string& topic) const;

  // These give nothing if a broker does not answer in time, and may then be asked again.

  [[nodiscard]] std::optional<Offsets> beginnings(std::span<const PartitionId> partitions) const;

  /// Before the first open transaction, unless the connection reads uncommitted messages.
  [[nodiscard]] std::optional<Offsets> ends(std::span<const PartitionId> partitions) const;

  /// Of the first messages at or after a time, where there are any.
  [[nodiscard]] std::optional<Offsets> offsets_at(Timestamp time,
                                                  std::span<const PartitionId> partitions) const;

  [[nodiscard]] std::optional<Offsets> committed(const std::string& group,
                                                 std::span<const PartitionId> partitions) const;

  [[nodiscard]] rd_kafka_resp_err_t commit(const std::string& group, std::span<const PartitionId> partitions,
                                           const Offsets& offsets) const;

 private:
  [[nodiscard]] std::optional<Offsets> list_offsets(std::int64_t query,
                                                    std::span<const PartitionId> partitions) const;

  KafkaClient client_;
  std::map<std::string, Owned<rd_kafka_topic_t>> topics_;
  std::vector<PartitionId> first_partitions_;
};

}  // namespace tidemark::io::detail
