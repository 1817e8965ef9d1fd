#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "kafka/client/continuity.hpp"
#include "kafka/client/fetched_message.hpp"
#include "tidemark/io/detail/kafka_client.hpp"

namespace tidemark::sources {

using io::detail::Clock;
using io::detail::KafkaClient;

/// Leaves out the headers, since librdkafka allocates to look for them, even where there are none.
[[nodiscard]] FetchedMessage view_of(const rd_kafka_message_t& message);

/// A view of `buffer`, which it fills anew.
[[nodiscard]] MessageHeaders headers_of(const rd_kafka_message_t& message, std::string& buffer);

/// The client that fetches one source's messages, into a queue for each partition. A partition that is ahead
/// of the others is simply not read: its queue fills, and librdkafka stops fetching it.
class RdkafkaFetcher {
 public:
  /// The partitions share a fixed budget of memory.
  RdkafkaFetcher(const KafkaConnection& connection, std::size_t partitions, const Clock& clock);

  [[nodiscard]] KafkaClient& client() { return client_; }
  [[nodiscard]] FetchBreaks& breaks() { return *breaks_; }

  /// Whether librdkafka stops fetching into a queue with this much.
  [[nodiscard]] bool fills_queue(std::size_t messages, std::size_t bytes) const {
    return messages >= full_messages_ || bytes >= full_bytes_;
  }

  /// Tells that a queue has been emptied of this much.
  void drained(std::size_t messages, std::size_t bytes);

 private:
  std::shared_ptr<FetchBreaks> breaks_ = std::make_shared<FetchBreaks>();
  KafkaClient client_;
  std::size_t full_messages_;
  std::size_t full_bytes_;
  std::string username_;
  std::string password_;
};

}  // namespace tidemark::sources
