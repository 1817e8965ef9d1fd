#include "kafka/client/partition_list.hpp"

#include <algorithm>

namespace tidemark::sources {

Owned<PartitionList> list_of(std::span<const PartitionId> partitions, const Offsets& offsets) {
  Owned<PartitionList> list(rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    rd_kafka_topic_partition_list_add(list.get(), partitions[i].topic.c_str(), partitions[i].number)->offset =
        offsets[i];
  }
  return list;
}

rd_kafka_resp_err_t first_error(const PartitionList& list) {
  for (const auto& entry : std::span(list.elems, list.cnt)) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

std::optional<Offsets> offsets_in(const PartitionList& list, std::span<const PartitionId> partitions) {
  if (first_error(list) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  Offsets offsets;
  for (const PartitionId& id : partitions) {
    const auto* entry =
        rd_kafka_topic_partition_list_find(const_cast<PartitionList*>(&list), id.topic.c_str(), id.number);
    offsets.push_back(entry ? std::max(entry->offset, no_offset) : no_offset);
  }
  return offsets;
}

}  // namespace tidemark::sources
