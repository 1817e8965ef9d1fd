#pragma once

#include <optional>
#include <span>
#include <string>

#include "kafka/client/partition_list.hpp"
#include "tidemark/io/detail/kafka_client.hpp"

namespace tidemark::sources {

using io::detail::KafkaClient;

/// A consumer group's offsets, through a consumer that never subscribes, and so never joins the group.
/// For one thread at a time.
///
/// librdkafka's admin calls for groups must not be used. They follow a null pointer if the coordinator has
/// moved, and use freed memory if it is found after they have timed out.
class ConsumerGroup {
 public:
  ConsumerGroup(const KafkaConnection& connection, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }

  // Both requests give up within seconds, and may then be made again.

  [[nodiscard]] std::optional<Offsets> committed(std::span<const PartitionId> partitions);
  [[nodiscard]] rd_kafka_resp_err_t commit(std::span<const PartitionId> partitions, const Offsets& offsets);

 private:
  [[nodiscard]] rd_kafka_resp_err_t fetch(PartitionList& list);
  [[nodiscard]] rd_kafka_resp_err_t await_commit();
  void take_errors();

  std::string name_;
  KafkaClient client_;
  Owned<rd_kafka_queue_t> answers_;
  bool commit_pending_ = false;
  bool in_contact_ = false;
  bool forbidden_ = false;
};

}  // namespace tidemark::sources
