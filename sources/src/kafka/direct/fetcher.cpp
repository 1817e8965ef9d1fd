#include "kafka/direct/fetcher.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::sources {
namespace {

// Giving up costs little, since librdkafka then tries for as long as it takes.
constexpr Duration max_wait = std::chrono::seconds{10};

/// Security, the choice of a replica or an address, and interceptors stay with librdkafka.
bool suits(const KafkaClient& client) {
  return client.property("security.protocol") == "plaintext" && client.property("client.rack").empty() &&
         client.property("broker.address.family") == "any" && client.property("plugin.library.paths").empty();
}

/// Among very many partitions a share is too small to be worth a request of its own to a broker.
std::int32_t fetch_size(std::int32_t share, const KafkaProperties& given) {
  const bool is_given =
      given.contains("max.partition.fetch.bytes") || given.contains("fetch.message.max.bytes");
  return is_given ? share : std::max(share, 256 * 1024);
}

}  // namespace

DirectFetcher::DirectFetcher(const KafkaClient& client, const KafkaProperties& given)
    : suits_settings_(suits(client)),
      share_(std::stoi(client.property("max.partition.fetch.bytes"))),
      model_{.client = client.property("client.id"),
             .max_bytes = fetch_size(share_, given),
             .committed_only = client.property("isolation.level") == "read_committed"},
      connections_({std::stoul(client.property("receive.message.max.bytes")), max_wait}) {}

void DirectFetcher::note_leaders(const std::string& topic, const TopicLookup& found) {
  const std::scoped_lock lock(mutex_);
  leaders_[topic] = found.leaders;
}

bool DirectFetcher::can_fetch(const PartitionId& partition) const { return leader_of(partition).has_value(); }

FetchRequest DirectFetcher::fetch(const PartitionId& partition, std::int64_t offset,
                                  BrokerConnections::OnResponse on_response) {
  FetchRequest request = model_;
  request.id = next_id_++;
  request.topic = partition.topic;
  request.partition = partition.number;
  request.offset = offset;
  if (std::optional<BrokerAddress> leader = leader_of(partition)) {
    connections_.send(std::move(*leader), encode(request), std::move(on_response));
  } else {
    on_response(std::nullopt);
  }
  return request;
}

std::optional<BrokerAddress> DirectFetcher::leader_of(const PartitionId& partition) const {
  const std::scoped_lock lock(mutex_);
  const auto topic = leaders_.find(partition.topic);
  if (!suits_settings_ || topic == leaders_.end()) return std::nullopt;
  const auto leader = topic->second.find(partition.number);
  return leader == topic->second.end() ? std::nullopt : std::optional{leader->second};
}

}  // namespace tidemark::sources
