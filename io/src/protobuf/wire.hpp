#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "read/malformed.hpp"

namespace tidemark::io::detail::protobuf {

/// The low three bits of a tag, which say how to find the end of the value after it.
enum class WireType : std::uint8_t { varint, fixed64, counted, group_start, group_end, fixed32 };

/// A field's number and its wire type.
struct WireTag {
  [[nodiscard]] std::uint64_t number() const { return bits >> 3U; }
  [[nodiscard]] WireType type() const { return static_cast<WireType>(bits & 7U); }
  [[nodiscard]] bool is_valid() const {
    return number() != 0 && number() < std::uint64_t{1} << 29U && type() <= WireType::fixed32;
  }

  std::uint64_t bits = 0;
};

/// Reads Protobuf's wire format, and trusts no length in it. Throws `Malformed`.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  [[nodiscard]] bool at_end() const { return at_ == end_; }
  [[nodiscard]] const char* position() const { return at_; }

  [[gnu::always_inline]] std::uint64_t varint() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      if (at_end()) cut_short();
      const std::uint64_t byte = static_cast<std::uint8_t>(*at_++);
      bits |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return bits;
    }
    too_long();
  }

  template <class Unsigned>
  [[gnu::always_inline]] std::uint64_t fixed() {
    Unsigned bits = 0;
    const std::string_view bytes = take(sizeof bits);
    std::memcpy(&bits, bytes.data(), bytes.size());
    return bits;
  }

  /// The bits of a varint or of a number of fixed size.
  [[gnu::always_inline]] std::uint64_t word(WireType type) {
    if (type == WireType::varint) return varint();
    return type == WireType::fixed64 ? fixed<std::uint64_t>() : fixed<std::uint32_t>();
  }

  [[gnu::always_inline]] std::string_view counted() { return take(varint()); }

 private:
  [[gnu::always_inline]] std::string_view take(std::size_t size) {
    if (std::cmp_greater(size, end_ - at_)) cut_short();
    at_ += size;
    return {at_ - size, size};
  }

  // Out of line, so that a reader stays in registers.
  [[noreturn, gnu::noinline]] static void cut_short() { throw CutShort(); }
  [[noreturn, gnu::noinline]] static void too_long() { throw Malformed("a number has over 64 bits"); }

  const char* at_;
  const char* end_;
};

}  // namespace tidemark::io::detail::protobuf
