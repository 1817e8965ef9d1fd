#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/message_headers.hpp"

// Messages wait one after another in a string, which checkpoints store.

namespace tidemark::sinks {

struct OutgoingMessage {
  std::optional<std::string_view> key;
  std::optional<std::string_view> payload;  ///< None in a tombstone.
  std::int64_t time = 0;                    ///< To librdkafka, 0 is the time of sending.
  MessageHeaders headers;
};

/// Appends a message to a string in parts, which must come in this order.
class MessageAppender {
 public:
  MessageAppender(std::string& out, std::int64_t time);

  /// What has been appended to the string since the last part is this one.
  void end_key(bool has_key);
  void end_payload(bool is_tombstone);

  void finish(const MessageHeaders& headers);

 private:
  std::string& out_;
  std::size_t start_;
  std::int64_t time_;
  std::size_t key_size_ = 0;
  std::size_t payload_size_ = 0;
  std::uint8_t parts_ = 0;
};

/// Takes the first message off such a string.
[[nodiscard]] OutgoingMessage take_message(std::string_view& encoded);

}  // namespace tidemark::sinks
