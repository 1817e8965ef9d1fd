#include "kafka/cluster.hpp"

#include <algorithm>

namespace tidemark::io::detail {
namespace {

using namespace std::chrono_literals;
using List = rd_kafka_topic_partition_list_t;

constexpr Duration request_timeout = 3s;

Owned<List> list_of(std::span<const PartitionId> partitions, const Offsets& offsets) {
  Owned<List> list(rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    rd_kafka_topic_partition_list_add(list.get(), partitions[i].topic.c_str(), partitions[i].number)->offset =
        offsets[i];
  }
  return list;
}

rd_kafka_resp_err_t first_error(const List& list) {
  for (const auto& entry : std::span(list.elems, list.cnt)) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

std::optional<Offsets> offsets_in(const List& list, std::span<const PartitionId> partitions) {
  if (first_error(list) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  Offsets offsets;
  for (const PartitionId& id : partitions) {
    const auto* entry =
        rd_kafka_topic_partition_list_find(const_cast<List*>(&list), id.topic.c_str(), id.number);
    offsets.push_back(entry ? std::max(entry->offset, no_offset) : no_offset);
  }
  return offsets;
}

std::optional<Offsets> if_all_known(std::optional<Offsets> offsets) {
  if (offsets && std::ranges::find(*offsets, no_offset) != offsets->end()) return std::nullopt;
  return offsets;
}

/// The answer to a request about one group.
struct GroupReply {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  Owned<List> partitions;
};

// Offsets go through the admin interface, which needs no membership of the group and keeps to its timeout.
template <class Request, class Result>
GroupReply ask_about_group(rd_kafka_t* client, Request* request, void (*destroy)(Request*),
                           void (*send)(rd_kafka_t*, Request**, std::size_t, const rd_kafka_AdminOptions_t*,
                                        rd_kafka_queue_t*),
                           const rd_kafka_group_result_t** (*groups_of)(const Result*, std::size_t*)) {
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client));
  const Owned<rd_kafka_AdminOptions_t> options(rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds_of(request_timeout), nullptr, 0);
  send(client, &request, 1, options.get(), queue.get());
  destroy(request);

  const Owned<rd_kafka_event_t> event(rd_kafka_queue_poll(queue.get(), milliseconds_of(2 * request_timeout)));
  if (!event) return {RD_KAFKA_RESP_ERR__TIMED_OUT};
  if (const auto error = rd_kafka_event_error(event.get()); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return {error};
  std::size_t count = 0;
  const rd_kafka_group_result_t* group = groups_of(event.get(), &count)[0];
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(group)) return {rd_kafka_error_code(error)};
  const List* partitions = rd_kafka_group_result_partitions(group);
  return {first_error(*partitions), Owned<List>(rd_kafka_topic_partition_list_copy(partitions))};
}

}  // namespace

Cluster::Cluster(const KafkaConnection& connection, const std::vector<std::string>& topics, Notify notify)
    : client_(connection, {.notify = std::move(notify)}) {
  for (const std::string& name : topics) {
    const auto [topic, is_new] = topics_.emplace(name, client_.topic(name));
    if (!is_new) continue;
    if (topics_.size() == 1) client_.connect(topic->second.get());
    const std::int32_t count = client_.require_partitions(topic->second.get(), 1s);
    for (std::int32_t number = 0; number < count; ++number) first_partitions_.push_back({name, number});
  }
}

TopicLookup Cluster::look_up(const std::string& topic) const {
  return client_.look_up(topics_.at(topic).get(), request_timeout);
}

std::optional<Offsets> Cluster::beginnings(std::span<const PartitionId> partitions) const {
  return if_all_known(list_offsets(RD_KAFKA_OFFSET_BEGINNING, partitions));
}

std::optional<Offsets> Cluster::ends(std::span<const PartitionId> partitions) const {
  return if_all_known(list_offsets(RD_KAFKA_OFFSET_END, partitions));
}

std::optional<Offsets> Cluster::offsets_at(Timestamp time, std::span<const PartitionId> partitions) const {
  return list_offsets(std::max<std::int64_t>(time.time_since_epoch().count(), 0), partitions);
}

std::optional<Offsets> Cluster::list_offsets(std::int64_t query,
                                             std::span<const PartitionId> partitions) const {
  const Owned<List> list = list_of(partitions, Offsets(partitions.size(), query));
  const auto error = rd_kafka_offsets_for_times(client_.get(), list.get(), milliseconds_of(request_timeout));
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? offsets_in(*list, partitions) : std::nullopt;
}

std::optional<Offsets> Cluster::committed(const std::string& group,
                                          std::span<const PartitionId> partitions) const {
  const Owned<List> list = list_of(partitions, Offsets(partitions.size(), RD_KAFKA_OFFSET_INVALID));
  const GroupReply reply =
      ask_about_group(client_.get(), rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), list.get()),
                      rd_kafka_ListConsumerGroupOffsets_destroy, rd_kafka_ListConsumerGroupOffsets,
                      rd_kafka_ListConsumerGroupOffsets_result_groups);
  return reply.error == RD_KAFKA_RESP_ERR_NO_ERROR ? offsets_in(*reply.partitions, partitions) : std::nullopt;
}

rd_kafka_resp_err_t Cluster::commit(const std::string& group, std::span<const PartitionId> partitions,
                                    const Offsets& offsets) const {
  const Owned<List> list = list_of(partitions, offsets);
  return ask_about_group(client_.get(), rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get()),
                         rd_kafka_AlterConsumerGroupOffsets_destroy, rd_kafka_AlterConsumerGroupOffsets,
                         rd_kafka_AlterConsumerGroupOffsets_result_groups)
      .error;
}

}  // namespace tidemark::io::detail
