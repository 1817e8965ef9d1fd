#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

/// Appends to a buffer. Every encoding here is canonical and ends itself. All but counts and blobs sort
/// bytewise as their values do.
class Encoder {
 public:
  void put_byte(std::uint8_t byte) { *extend(1) = static_cast<char>(byte); }

  void put_unsigned(std::uint64_t number) {
    char* out = extend(sizeof number);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof number; ++i) out[i] = static_cast<char>(number >> (56 - 8 * i));
  }

  void put_signed(std::int64_t number) { put_unsigned(static_cast<std::uint64_t>(number) ^ (1ULL << 63U)); }

  /// The two zeros are one value, and so are all NaNs.
  void put_double(double number);

  /// Any bytes, zeros too.
  void put_text(std::string_view text);

  /// One byte for each seven bits that the number needs.
  void put_count(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) put_byte(static_cast<std::uint8_t>(number | 0x80U));
    put_byte(static_cast<std::uint8_t>(number));
  }

  /// Any bytes, after their count: quicker than text.
  void put_blob(std::string_view bytes) {
    put_count(bytes.size());
    bytes.copy(extend(bytes.size()), bytes.size());
  }

  /// For the outermost codec of a key whose equal values can be spelled in several ways. What follows is kept
  /// from the first spelling seen, but takes no part in telling keys apart.
  void end_identity() { identity_end_ = size_; }

  [[nodiscard]] std::size_t identity_end() const { return identity_end_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }
  void clear() { size_ = identity_end_ = 0; }

 private:
  char* extend(std::size_t count) {
    if (buffer_.size() - size_ < count) buffer_.resize(2 * (size_ + count));
    size_ += count;
    return buffer_.data() + size_ - count;
  }

  std::vector<char> buffer_;
  std::size_t size_ = 0;
  std::size_t identity_end_ = 0;
};

/// Reads what an `Encoder` wrote, from bytes that outlive it. Throws `Error` if they run out.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  std::uint8_t get_byte();
  std::uint64_t get_unsigned();
  std::int64_t get_signed() { return static_cast<std::int64_t>(get_unsigned() ^ (1ULL << 63U)); }
  double get_double();
  std::string get_text();
  std::uint64_t get_count();
  std::string_view get_blob();

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace tidemark
