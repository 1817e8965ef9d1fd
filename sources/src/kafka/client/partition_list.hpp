#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidemark/io/detail/kafka_client.hpp"

// Partitions and their offsets, to and from librdkafka's lists.

namespace tidemark::sources {

using io::detail::Owned;

struct PartitionId {
  std::string topic;
  std::int32_t number = 0;
};

/// An offset for each of a list of partitions.
using Offsets = std::vector<std::int64_t>;

/// In place of an offset that does not exist or could not be had. All such are negative.
inline constexpr std::int64_t no_offset = -1;

using PartitionList = rd_kafka_topic_partition_list_t;

[[nodiscard]] Owned<PartitionList> list_of(std::span<const PartitionId> partitions, const Offsets& offsets);

[[nodiscard]] rd_kafka_resp_err_t first_error(const PartitionList& list);

/// The partitions' offsets in a list, or nothing if any partition has an error.
[[nodiscard]] std::optional<Offsets> offsets_in(const PartitionList& list,
                                                std::span<const PartitionId> partitions);

}  // namespace tidemark::sources
