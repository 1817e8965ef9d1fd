#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {
namespace detail {

class LogStore;
class LogWriter;

/// Encoded text ends with 0, so 0 and 1 inside it become this byte, and then themselves plus one.
inline constexpr std::uint8_t text_escape = 1;

template <class Word>
constexpr bool has_byte_to_escape(Word word) {
  constexpr Word ones = ~Word{0} / 0xFF;
  return ((word - ones * (text_escape + 1)) & ~word & ones * 0x80) != 0;
}

/// A short text or key is handled as sixteen bytes, so that no branch depends on its length.
using ShortBytes = std::array<std::uint64_t, 2>;

inline ShortBytes short_bytes_at(const char* bytes) {
  const auto word_at = [bytes](std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    return word;
  };
  return {word_at(0), word_at(sizeof(std::uint64_t))};
}

/// A mask with ones in the first `count` bytes, and zeros in the rest.
inline ShortBytes mask_of_first(std::size_t count) {
  static constexpr std::array<std::uint64_t, 4> slide{~std::uint64_t{}, ~std::uint64_t{}, 0, 0};
  return short_bytes_at(reinterpret_cast<const char*>(slide.data()) + (sizeof(ShortBytes) - count));
}

}  // namespace detail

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

  /// Both zeros encode as one value, and so do all NaNs.
  void put_double(double number);

  /// Text may hold any bytes, zeros too.
  void put_text(std::string_view text) {
    char* const out = extend(text.size());
    const bool is_plain = text.size() >= 8 ? copy_plain<std::uint64_t>(text, out)
                                           : text.size() >= 4 && copy_plain<std::uint32_t>(text, out);
    if (!is_plain) escape_last(text);
    put_byte(0);
  }

  /// A count takes one byte for each seven bits that the number needs.
  void put_count(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) put_byte(static_cast<std::uint8_t>(number | 0x80U));
    put_byte(static_cast<std::uint8_t>(number));
  }

  /// A blob is any bytes, after their count. It is quicker to write than text, but does not sort.
  void put_blob(std::string_view bytes) {
    put_count(bytes.size());
    put_bytes(bytes);
  }

  /// Appends bytes that are already encoded.
  void put_bytes(std::string_view bytes) { bytes.copy(extend(bytes.size()), bytes.size()); }

  /// Makes room for `count` more bytes, for a loop that writes many encodings by itself. `keep` then keeps
  /// the bytes before `end`.
  [[nodiscard]] char* room(std::size_t count) {
    if (buffer_.size() - size_ < count) [[unlikely]]
      grow(count);
    return buffer_.data() + size_;
  }
  void keep(const char* end) { size_ = static_cast<std::size_t>(end - buffer_.data()); }

  /// For the outermost codec of a key whose equal values can be spelled in several ways. What follows is kept
  /// from the first spelling seen, but takes no part in telling keys apart.
  void end_identity() { identity_end_ = size_; }

  [[nodiscard]] std::size_t identity_end() const { return identity_end_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }
  void clear() { size_ = identity_end_ = 0; }

  detail::LogWriter* log_writer = nullptr;  ///< Only the library itself sets this.

 private:
  /// Copies text that is at least a word long, unless it has a byte to escape.
  template <class Word>
  static bool copy_plain(std::string_view text, char* out) {
    const auto copy_at = [&](std::size_t at) {
      Word word = 0;
      std::memcpy(&word, text.data() + at, sizeof word);
      std::memcpy(out + at, &word, sizeof word);
      return !detail::has_byte_to_escape(word);
    };
    const std::size_t last = text.size() - sizeof(Word);
    for (std::size_t at = 0; at < last; at += sizeof(Word)) {
      if (!copy_at(at)) return false;
    }
    return copy_at(last);
  }

  /// Writes again, with escapes, the text that `put_text` has just made room for.
  void escape_last(std::string_view text);

  char* extend(std::size_t count) {
    char* const out = room(count);
    size_ += count;
    return out;
  }

  void grow(std::size_t count);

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

  detail::LogStore* log_store = nullptr;  ///< Only the library itself sets this.

 private:
  std::string_view rest_;
};

}  // namespace tidemark

namespace tidemark::detail {

/// Writes a number that is near zero on either side in few bytes, as `Encoder::put_count` does a positive
/// one.
inline void put_zigzag(std::int64_t number, Encoder& out) {
  out.put_count(static_cast<std::uint64_t>(number) << 1U ^ (number < 0 ? ~0ULL : 0ULL));
}

[[nodiscard]] inline std::int64_t get_zigzag(Decoder& in) {
  const std::uint64_t folded = in.get_count();
  return static_cast<std::int64_t>(folded >> 1U ^ -(folded & 1U));
}

}  // namespace tidemark::detail
