#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kafka/client/cluster.hpp"
#include "kafka/client/fetched_message.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::sources {

/// Consecutive messages of one partition, packed. librdkafka's own form takes several times the room, and
/// each of its messages keeps a whole fetch alive.
class MessageBuffer {
 public:
  /// Empties it. No message arrives later than `now`, if there is one.
  void begin(const PartitionId& partition, std::optional<Timestamp> now);

  void add(const FetchedMessage& message);

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::size_t byte_size() const { return bytes_.size(); }
  [[nodiscard]] std::int64_t offset(std::size_t index) const { return items_[index].offset; }
  [[nodiscard]] Message message(std::size_t index) const;
  [[nodiscard]] std::vector<Message> messages(std::size_t first, std::size_t count) const;

 private:
  static constexpr std::int32_t absent = -1;

  struct Item {
    std::int64_t offset;
    Timestamp time;     // `min_time` if it has none.
    std::size_t begin;  // Of its key, which its payload follows. Its headers fill the rest.
    std::int32_t key_size;
    std::int32_t payload_size;
  };

  std::int32_t append(const std::optional<std::string_view>& bytes);

  /// A message with only what all of this buffer's have in common.
  [[nodiscard]] Message blank_message() const;

  /// Makes a blank message the one at `index`.
  void fill(Message& message, std::size_t index) const;

  const PartitionId* partition_ = nullptr;
  std::optional<Timestamp> now_;
  std::vector<Item> items_;
  std::string bytes_;
};

/// Keeps a few buffers that are done with, since new memory costs a page fault for every thirty messages.
class MessageBufferPool : public std::enable_shared_from_this<MessageBufferPool> {
 public:
  /// The buffer comes back by itself, from any thread.
  [[nodiscard]] std::shared_ptr<MessageBuffer> take();

 private:
  static constexpr std::size_t most_spare = 8;

  std::mutex mutex_;
  std::vector<std::unique_ptr<MessageBuffer>> spare_;
};

}  // namespace tidemark::sources
