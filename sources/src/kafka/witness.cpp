#include "kafka/witness.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>

#include <utility>

#include "kafka/fetcher.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/saved.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::io::detail {

std::string bookmark_of(std::optional<Timestamp> time, std::optional<std::string_view> payload) {
  constexpr std::size_t most_bytes = 1024;
  const std::string_view bytes = payload.value_or("").substr(0, most_bytes);
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return to_saved(Tag{"Kafka message"}, std::pair{time, std::uint32_t{checksum.checksum()}});
}

Witness witness_of(const FetchedMessage& message) {
  return {message.offset, bookmark_of(message.time, message.payload)};
}

void refuse_replaced(const PartitionId& partition) {
  throw Error(advice(
      "{} no longer has the message that was read last, or one before it: it was truncated or made anew; "
      "give --start, and if the job has state, reset the source's step",
      partition_name(partition.topic, partition.number)));
}

bool excuse_absence(const Cluster& cluster, const PartitionId& partition, const Witness& witness) {
  const std::optional<Offsets> beginnings = cluster.beginnings({&partition, 1});
  if (!beginnings || beginnings->front() > witness.offset) return beginnings.has_value();
  const std::optional<bool> compacted = cluster.may_be_compacted(partition.topic);
  if (compacted == false) refuse_replaced(partition);
  return compacted.has_value();
}

bool verify(Cluster& cluster, const PartitionId& partition, const Witness& witness) {
  const Owned<rd_kafka_message_t> first = cluster.fetch_first(partition, witness.offset);
  if (!first) return false;
  const bool is_message = first->err == RD_KAFKA_RESP_ERR_NO_ERROR;
  const bool is_end = first->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if ((is_message || is_end) && first->offset > witness.offset)
    return excuse_absence(cluster, partition, witness);
  if (is_message) {
    if (witness_of(view_of(*first)) != witness) refuse_replaced(partition);
    return true;
  }
  if (!is_end && first->err != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    cluster.client().warn(fmt::format("{}: {}; trying again",
                                      partition_name(partition.topic, partition.number),
                                      rd_kafka_message_errstr(first.get())));
    return false;
  }
  if (cluster.end_before(partition, witness.offset + 1)) refuse_replaced(partition);
  const std::optional<Offsets> beginnings = cluster.beginnings({&partition, 1});
  return beginnings && beginnings->front() > witness.offset;
}

}  // namespace tidemark::io::detail
