#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "tidemark/bytes.hpp"
#include "tidemark/error.hpp"

namespace tidemark {
namespace {

constexpr std::uint64_t sign_bit = 1ULL << 63U;

// Text ends with 0, so 0 and 1 inside it become `escape` followed by the byte plus one.
constexpr std::uint8_t escape = 1;

constexpr bool has_byte_to_escape(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  return ((word - ones * (escape + 1)) & ~word & ones * 0x80) != 0;
}

[[noreturn]] void throw_ended() {
  throw Error("the stored bytes end too soon: a Codec reads more than it wrote");
}

}  // namespace

void Encoder::put_double(double number) {
  if (std::isnan(number)) number = std::numeric_limits<double>::quiet_NaN();
  const auto bits = std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number);
  put_unsigned((bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
}

void Encoder::put_text(std::string_view text) {
  char* out = extend(2 * text.size() + 1);
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if (has_byte_to_escape(word)) break;
    std::memcpy(out, &word, sizeof word);
    out += sizeof word;
  }
  for (const char byte : text) {
    if (static_cast<std::uint8_t>(byte) <= escape) [[unlikely]] {
      *out++ = escape;
      *out++ = static_cast<char>(byte + 1);
    } else {
      *out++ = byte;
    }
  }
  *out++ = 0;
  size_ = out - buffer_.data();
}

std::uint8_t Decoder::get_byte() {
  if (rest_.empty()) throw_ended();
  const auto byte = static_cast<std::uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return byte;
}

std::uint64_t Decoder::get_unsigned() {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < sizeof number; ++i) number = number << 8U | get_byte();
  return number;
}

double Decoder::get_double() {
  const std::uint64_t bits = get_unsigned();
  return std::bit_cast<double>((bits & sign_bit) != 0 ? bits & ~sign_bit : ~bits);
}

std::uint64_t Decoder::get_count() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = get_byte();
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return number;
  }
  throw Error("the stored bytes have a count of over 64 bits: a Codec reads what it did not write");
}

std::string_view Decoder::get_blob() {
  const std::uint64_t size = get_count();
  if (size > rest_.size()) throw_ended();
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::string Decoder::get_text() {
  std::string text;
  while (true) {
    std::size_t plain = 0;
    for (std::uint64_t word = 0; rest_.size() - plain >= sizeof word; plain += sizeof word) {
      std::memcpy(&word, &rest_[plain], sizeof word);
      if (has_byte_to_escape(word)) break;
    }
    while (plain < rest_.size() && static_cast<std::uint8_t>(rest_[plain]) > escape) ++plain;
    text.append(rest_.substr(0, plain));
    rest_.remove_prefix(plain);
    if (get_byte() != escape) return text;
    text.push_back(static_cast<char>(get_byte() - 1));
  }
}

}  // namespace tidemark
