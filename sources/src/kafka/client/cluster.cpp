#include "kafka/client/cluster.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <string_view>

namespace tidemark::sources {

using io::detail::milliseconds_of;

namespace {

using namespace std::chrono_literals;

constexpr Duration request_timeout = 3s;

std::optional<Offsets> if_all_known(std::optional<Offsets> offsets) {
  if (offsets && std::ranges::find(*offsets, no_offset) != offsets->end()) return std::nullopt;
  return offsets;
}

std::optional<Offsets> list_offsets(const KafkaClient& client, std::int64_t query,
                                    std::span<const PartitionId> partitions) {
  if (partitions.empty()) return Offsets{};
  const Owned<PartitionList> list = list_of(partitions, Offsets(partitions.size(), query));
  const auto error = rd_kafka_offsets_for_times(client.get(), list.get(), milliseconds_of(request_timeout));
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? offsets_in(*list, partitions) : std::nullopt;
}

/// The broker's description of a topic's settings, or null if there is no answer.
Owned<rd_kafka_event_t> describe_settings(rd_kafka_t* client, const std::string& topic) {
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client));
  const Owned<rd_kafka_AdminOptions_t> options(rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds_of(request_timeout), nullptr, 0);
  rd_kafka_ConfigResource_t* request = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str());
  rd_kafka_DescribeConfigs(client, &request, 1, options.get(), queue.get());
  rd_kafka_ConfigResource_destroy(request);
  return Owned<rd_kafka_event_t>(rd_kafka_queue_poll(queue.get(), milliseconds_of(2 * request_timeout)));
}

/// The properties for `fetch_first`: one small fetch, which holds up no other request.
KafkaProperties single_fetches() {
  return {{"auto.offset.reset", "error"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"enable.partition.eof", "true"},
          {"fetch.error.backoff.ms", "100"},
          {"fetch.min.bytes", "1"},
          {"fetch.wait.max.ms", "10"},
          {"max.partition.fetch.bytes", "32768"},
          // librdkafka queues a mark of its own first, and sleeps for a second if that fills the queue.
          {"queued.min.messages", "4"}};
}

}  // namespace

Cluster::Cluster(const KafkaConnection& connection, Notify notify, const Clock& clock)
    : connection_(connection),
      client_(connection, {.required = single_fetches(), .notify = std::move(notify), .clock = &clock}) {
  client_.connect(nullptr);
}

rd_kafka_topic_t* Cluster::handle_of(const std::string& topic) const {
  const std::scoped_lock lock(topics_mutex_);
  Owned<rd_kafka_topic_t>& handle = topics_[topic];
  if (!handle) handle = client_.topic(topic);
  return handle.get();
}

std::vector<PartitionId> Cluster::partitions_of(const std::vector<std::string>& topics) const {
  std::vector<PartitionId> partitions;
  std::set<std::string> seen;
  for (const std::string& topic : topics) {
    const std::int32_t count =
        seen.insert(topic).second ? client_.require_partitions(handle_of(topic), 1s) : 0;
    for (std::int32_t number = 0; number < count; ++number) partitions.push_back({topic, number});
  }
  return partitions;
}

TopicLookup Cluster::look_up(const std::string& topic) const {
  return client_.look_up(handle_of(topic), request_timeout);
}

std::optional<TopicList> Cluster::list_topics() const { return client_.list_topics(request_timeout); }

std::optional<Offsets> Cluster::beginnings(std::span<const PartitionId> partitions) const {
  return if_all_known(list_offsets(client_, RD_KAFKA_OFFSET_BEGINNING, partitions));
}

std::optional<Offsets> Cluster::ends(std::span<const PartitionId> partitions) const {
  return if_all_known(list_offsets(client_, RD_KAFKA_OFFSET_END, partitions));
}

std::optional<Offsets> Cluster::offsets_at(Timestamp time, std::span<const PartitionId> partitions) const {
  return list_offsets(client_, std::max<std::int64_t>(time.time_since_epoch().count(), 0), partitions);
}

std::optional<Offsets> Cluster::high_watermarks(std::span<const PartitionId> partitions) const {
  const KafkaClient& asked = uncommitted();
  // Unlike the other client, it is not kept told of the leaders.
  std::set<std::string> topics;
  for (const PartitionId& partition : partitions) {
    if (topics.insert(partition.topic).second)
      static_cast<void>(asked.look_up(asked.topic(partition.topic).get(), request_timeout));
  }
  asked.poll();
  return if_all_known(list_offsets(asked, RD_KAFKA_OFFSET_END, partitions));
}

const KafkaClient& Cluster::uncommitted() const {
  std::call_once(uncommitted_made_, [this] {
    uncommitted_ = std::make_unique<KafkaClient>(
        connection_,
        KafkaClient::Setup{.required = {{"isolation.level", "read_uncommitted"}}, .clock = &clock()});
  });
  return *uncommitted_;
}

std::optional<std::int64_t> Cluster::end_before(const PartitionId& partition, std::int64_t offset) const {
  std::optional<Offsets> found = ends({&partition, 1});
  if (found && found->front() < offset) found = high_watermarks({&partition, 1});
  return found && found->front() < offset ? std::optional{found->front()} : std::nullopt;
}

std::optional<bool> Cluster::may_be_compacted(const std::string& topic) const {
  const Owned<rd_kafka_event_t> event = describe_settings(client_.get(), topic);
  const auto error = event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (is_silence(error)) return std::nullopt;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return true;
  std::size_t count = 0;
  const auto* const* resources = rd_kafka_DescribeConfigs_result_resources(event.get(), &count);
  if (count == 0) return true;
  const auto* const* entries = rd_kafka_ConfigResource_configs(resources[0], &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value && std::string_view(rd_kafka_ConfigEntry_name(entry)) == "cleanup.policy")
      return std::string_view(value).find("compact") != std::string_view::npos;
  }
  return true;
}

Owned<rd_kafka_message_t> Cluster::fetch_first(const PartitionId& partition, std::int64_t offset) const {
  rd_kafka_topic_t* const topic = handle_of(partition.topic);
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client_.get()));
  if (rd_kafka_consume_start_queue(topic, partition.number, offset, queue.get()) != 0) return nullptr;
  Owned<rd_kafka_message_t> first(rd_kafka_consume_queue(queue.get(), milliseconds_of(request_timeout)));
  rd_kafka_consume_stop(topic, partition.number);
  return first;
}

}  // namespace tidemark::sources
