#pragma once

#include <librdkafka/rdkafka.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kafka/cluster.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::io::detail {

/// Consecutive messages of one partition, packed. librdkafka's own form takes several times the room, and
/// each of its messages keeps a whole fetch alive.
class MessageBuffer {
 public:
  /// No message arrives later than `now`, if there is one.
  MessageBuffer(const PartitionId& partition, std::optional<Timestamp> now, std::size_t expected_messages,
                std::size_t expected_bytes);

  void add(const rd_kafka_message_t& message, std::optional<Timestamp> time);

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }
  [[nodiscard]] std::int64_t offset(std::size_t index) const { return items_[index].offset; }
  [[nodiscard]] Message message(std::size_t index) const;

 private:
  static constexpr std::int32_t absent = -1;

  struct Item {
    std::int64_t offset;
    Timestamp time;     // `min_time` if it has none.
    std::size_t begin;  // Of its key, which its payload follows.
    std::int32_t key_size;
    std::int32_t payload_size;
  };

  std::int32_t append(const void* data, std::size_t size);

  const PartitionId& partition_;
  std::optional<Timestamp> now_;
  std::vector<Item> items_;
  std::string bytes_;
};

}  // namespace tidemark::io::detail
