#include <boost/endian/conversion.hpp>

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "tidemark/bytes.hpp"
#include "tidemark/error.hpp"

namespace tidemark {
namespace {

constexpr std::uint64_t sign_bit = 1ULL << 63U;

constexpr std::uint8_t escape = detail::text_escape;

char* copy_escaped(std::string_view text, char* out) {
  for (const char byte : text) {
    const bool escapes = static_cast<std::uint8_t>(byte) <= escape;
    if (escapes) *out++ = escape;
    *out++ = static_cast<char>(byte + (escapes ? 1 : 0));
  }
  return out;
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

void Encoder::escape_last(std::string_view text) {
  size_ -= text.size();
  const char* const end = copy_escaped(text, extend(2 * text.size()));
  size_ = end - buffer_.data();
}

void Encoder::grow(std::size_t count) { buffer_.resize(2 * (size_ + count)); }

std::uint8_t Decoder::get_byte() {
  if (rest_.empty()) throw_ended();
  const auto byte = static_cast<std::uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return byte;
}

std::uint64_t Decoder::get_unsigned() {
  if (rest_.size() < sizeof(std::uint64_t)) throw_ended();
  const std::uint64_t number =
      boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(rest_.data()));
  rest_.remove_prefix(sizeof number);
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
      if (detail::has_byte_to_escape(word)) break;
    }
    while (plain < rest_.size() && static_cast<std::uint8_t>(rest_[plain]) > escape) ++plain;
    text.append(rest_.substr(0, plain));
    rest_.remove_prefix(plain);
    if (get_byte() != escape) return text;
    text.push_back(static_cast<char>(get_byte() - 1));
  }
}

}  // namespace tidemark
