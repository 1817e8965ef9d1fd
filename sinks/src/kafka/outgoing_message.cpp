#include "tidemark/sinks/detail/outgoing_message.hpp"

#include <boost/endian/arithmetic.hpp>

#include <cstring>
#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::sinks {
namespace {

/// The key and the payload follow it, and then any headers, after their size.
struct MessageHead {
  boost::endian::little_int64_t time;
  boost::endian::little_uint40_t key_size;
  boost::endian::little_uint40_t payload_size;
  std::uint8_t parts;
};
static_assert(sizeof(MessageHead) == 19);

using HeadersSize = boost::endian::little_uint40_t;

// The bits of `parts`. Release 0.1.0 had only the first.
constexpr std::uint8_t with_key = 1;
constexpr std::uint8_t without_payload = 2;
constexpr std::uint8_t with_headers = 4;

std::string_view take_stored(std::string_view& encoded, std::size_t size) {
  if (size > encoded.size()) throw Error("a stored message is cut short; restore the state from a copy");
  return std::exchange(encoded, encoded.substr(size)).substr(0, size);
}

template <class Fixed>
Fixed take_fixed(std::string_view& encoded) {
  Fixed fixed{};
  const std::string_view bytes = take_stored(encoded, sizeof fixed);
  std::memcpy(&fixed, bytes.data(), bytes.size());
  return fixed;
}

}  // namespace

MessageAppender::MessageAppender(std::string& out, std::int64_t time)
    : out_(out), start_(out.size()), time_(time) {
  out.append(sizeof(MessageHead), '\0');
}

void MessageAppender::end_key(bool has_key) {
  key_size_ = out_.size() - start_ - sizeof(MessageHead);
  if (has_key) parts_ |= with_key;
}

void MessageAppender::end_payload(bool is_tombstone) {
  payload_size_ = out_.size() - start_ - sizeof(MessageHead) - key_size_;
  if (is_tombstone) parts_ |= without_payload;
}

void MessageAppender::finish(const MessageHeaders& headers) {
  if (!headers.empty()) {
    parts_ |= with_headers;
    const HeadersSize size = headers.bytes().size();
    out_.append(reinterpret_cast<const char*>(&size), sizeof size).append(headers.bytes());
  }
  const MessageHead head{time_, key_size_, payload_size_, parts_};
  std::memcpy(&out_[start_], &head, sizeof head);
}

OutgoingMessage take_message(std::string_view& encoded) {
  const auto head = take_fixed<MessageHead>(encoded);
  OutgoingMessage message{.key = take_stored(encoded, head.key_size),
                          .payload = take_stored(encoded, head.payload_size),
                          .time = head.time};
  if ((head.parts & with_key) == 0) message.key.reset();
  if ((head.parts & without_payload) != 0) message.payload.reset();
  if ((head.parts & with_headers) != 0) {
    const auto size = take_fixed<HeadersSize>(encoded);
    message.headers = MessageHeaders(take_stored(encoded, size));
  }
  return message;
}

}  // namespace tidemark::sinks
