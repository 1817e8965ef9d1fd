#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "kafka/client/cluster.hpp"
#include "kafka/direct/connections.hpp"
#include "kafka/direct/fetch_protocol.hpp"

namespace tidemark::sources {

/// Fetches backlogs past librdkafka, which allocates, queues and frees each message by itself: that costs
/// nearly as much as all of a job's own work. It knows only the path on which nothing goes wrong. Safe on
/// several threads at once.
class DirectFetcher {
 public:
  /// Takes its settings from the client that it stands in for. The user has `given` some of them.
  DirectFetcher(const KafkaClient& client, const KafkaProperties& given);

  /// The bytes of messages that a partition should have at hand.
  [[nodiscard]] std::size_t share() const { return share_; }

  void note_leaders(const std::string& topic, const TopicLookup& found);

  /// Not if its leader is unknown, or the client has a setting that only librdkafka can honour.
  [[nodiscard]] bool can_fetch(const PartitionId& partition) const;

  /// Sends a request, and returns it.
  FetchRequest fetch(const PartitionId& partition, std::int64_t offset,
                     BrokerConnections::OnResponse on_response);

 private:
  [[nodiscard]] std::optional<BrokerAddress> leader_of(const PartitionId& partition) const;

  bool suits_settings_;
  std::int32_t share_;
  FetchRequest model_;
  std::atomic<std::int32_t> next_id_ = 0;

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::int32_t, BrokerAddress>> leaders_;

  BrokerConnections connections_;
};

}  // namespace tidemark::sources
