#pragma once

#include <boost/endian/conversion.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/varint.hpp"

// The primitive types of Kafka's protocol.

namespace tidemark::sources {

using io::detail::read_varint;

[[noreturn, gnu::noinline]] inline void refuse_bytes(const char* cause) { throw BadInput(cause); }

inline void expect(bool met, const char* otherwise) {
  if (!met) refuse_bytes(otherwise);
}

/// Trusts no length that it reads, and throws `BadInput` where the bytes run out.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes = {}) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t size) {
    expect(size <= rest_.size(), "it ends in the middle of a value");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::integral T>
  T fixed() {
    const auto* bytes = reinterpret_cast<const unsigned char*>(take(sizeof(T)).data());
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(bytes);
  }

  /// Passes over a field of each of these types.
  template <std::integral... T>
  void skip() {
    take((sizeof(T) + ...));
  }

  template <std::signed_integral Length>
  std::string_view sized() {
    return take(fixed<Length>());
  }

  std::int64_t varint() {
    const auto number = read_varint([this] { return fixed<std::uint8_t>(); });
    if (!number) refuse_bytes("a number has over 64 bits");
    return *number;
  }

  /// A record's key or value.
  std::optional<std::string_view> nullable() {
    const std::int64_t size = varint();
    return size == -1 ? std::nullopt : std::optional{take(size)};
  }

 private:
  std::string_view rest_;
};

class WireWriter {
 public:
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  template <std::integral T>
  void fixed(std::type_identity_t<T> number) {
    boost::endian::native_to_big_inplace(number);
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <std::signed_integral Length>
  void sized(std::string_view text) {
    fixed<Length>(static_cast<Length>(text.size()));
    bytes_ += text;
  }

 private:
  std::string bytes_;
};

}  // namespace tidemark::sources
