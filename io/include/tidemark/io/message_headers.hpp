#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

namespace tidemark {

struct MessageHeader {
  std::string_view name;
  std::optional<std::string_view> value;  ///< Any bytes. None if it is null.

  friend bool operator==(const MessageHeader&, const MessageHeader&) = default;
};

/// A message's headers, in order. A name may come several times.
///
/// It is a view of their bytes as Kafka's log has them, less their count, and takes those apart only as it is
/// read. Reading ends where the bytes are damaged.
class MessageHeaders {
 public:
  class Iterator {
   public:
    using value_type = MessageHeader;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(std::string_view bytes) : rest_(bytes) { ++*this; }

    const MessageHeader& operator*() const { return header_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return at_end_; }

   private:
    std::string_view rest_;
    MessageHeader header_;
    bool at_end_ = true;
  };

  MessageHeaders() = default;
  explicit MessageHeaders(std::string_view bytes) : bytes_(bytes) {}

  /// Adds a header to bytes that the constructor takes.
  static void append(std::string& bytes, const MessageHeader& header);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  [[nodiscard]] Iterator begin() const { return Iterator(bytes_); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

  /// The value of the last header with this name, which is the one that counts in Kafka's own clients. None
  /// if there is no such header, or its value is null.
  [[nodiscard]] std::optional<std::string_view> last(std::string_view name) const;

  friend bool operator==(const MessageHeaders&, const MessageHeaders&) = default;

 private:
  std::string_view bytes_;
};

}  // namespace tidemark
