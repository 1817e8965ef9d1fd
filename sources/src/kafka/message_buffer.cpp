#include "kafka/message_buffer.hpp"

#include <algorithm>

namespace tidemark::sources {

void MessageBuffer::begin(const PartitionId& partition, std::optional<Timestamp> now) {
  partition_ = &partition;
  now_ = now;
  items_.clear();
  bytes_.clear();
}

void MessageBuffer::add(const FetchedMessage& message) {
  const std::size_t begin = bytes_.size();
  const std::int32_t key_size = append(message.key);
  const std::int32_t payload_size = append(message.payload);
  if (!message.headers.empty()) bytes_ += message.headers.bytes();
  items_.emplace_back(message.offset, message.time.value_or(min_time), begin, key_size, payload_size);
}

std::int32_t MessageBuffer::append(const std::optional<std::string_view>& bytes) {
  if (!bytes) return absent;
  bytes_ += *bytes;
  return static_cast<std::int32_t>(bytes->size());
}

Message MessageBuffer::message(std::size_t index) const {
  Message message = blank_message();
  fill(message, index);
  return message;
}

/// Each message is filled in place, since the processor stalls on copying what it has just written in parts.
[[gnu::flatten]] std::vector<Message> MessageBuffer::messages(std::size_t first, std::size_t count) const {
  const Message blank = blank_message();
  std::vector<Message> all;
  all.reserve(count);
  for (std::size_t index = first; index < first + count; ++index) fill(all.emplace_back(blank), index);
  return all;
}

Message MessageBuffer::blank_message() const {
  return {.topic = partition_->topic, .partition = partition_->number, .arrival = now_};
}

void MessageBuffer::fill(Message& message, std::size_t index) const {
  const Item& item = items_[index];
  const char* key = bytes_.data() + item.begin;
  message.offset = item.offset;
  if (item.key_size != absent) message.key.emplace(key, item.key_size);
  if (item.payload_size != absent)
    message.payload.emplace(key + std::max(item.key_size, 0), item.payload_size);
  const char* headers = key + std::max(item.key_size, 0) + std::max(item.payload_size, 0);
  const char* end = bytes_.data() + (index + 1 < items_.size() ? items_[index + 1].begin : bytes_.size());
  message.headers = MessageHeaders({headers, end});
  if (item.time != min_time) {
    message.time = item.time;
    message.arrival = std::min(item.time, now_.value_or(max_time));
  }
}

std::shared_ptr<MessageBuffer> MessageBufferPool::take() {
  const auto give_back = [pool = shared_from_this()](MessageBuffer* used) {
    std::unique_ptr<MessageBuffer> buffer{used};
    const std::scoped_lock lock(pool->mutex_);
    if (pool->spare_.size() < most_spare) pool->spare_.push_back(std::move(buffer));
  };
  std::unique_ptr<MessageBuffer> buffer;
  if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
    buffer = std::move(spare_.back());
    spare_.pop_back();
  }
  return {buffer ? buffer.release() : new MessageBuffer, give_back};
}

}  // namespace tidemark::sources
