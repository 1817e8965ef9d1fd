#include "read/json_scalars.hpp"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <array>
#include <charconv>
#include <optional>

#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail {
namespace {

constexpr std::string_view escape_letters = R"("\/bfnrt)";
constexpr std::string_view escaped_bytes = "\"\\/\b\f\n\r\t";

struct Escape {
  std::size_t size = 0;  ///< Zero if it is wrong.
  std::uint32_t code_point = 0;
};

constexpr std::uint32_t no_code_unit = 0x10000;

/// A table, since no branch could guess between digits and letters.
constexpr auto hex_values = [] {
  std::array<std::uint32_t, 256> values{};
  values.fill(no_code_unit);
  for (std::uint32_t digit = 0; digit < 16; ++digit)
    values.at("0123456789abcdef"[digit]) = values.at("0123456789ABCDEF"[digit]) = digit;
  return values;
}();

/// The number in an escape `\uXXXX`.
inline std::optional<std::uint32_t> code_unit_at(const char* at) {
  const auto digit = [at](std::size_t place) {
    return hex_values[static_cast<unsigned char>(at[2 + place])];
  };
  const std::uint32_t unit = digit(0) << 12U | digit(1) << 8U | digit(2) << 4U | digit(3);
  return at[0] == '\\' && at[1] == 'u' && unit < no_code_unit ? std::optional{unit} : std::nullopt;
}

inline Escape escape_at(const char* at) {
  for (std::size_t i = 0; at[1] != 'u' && i < escape_letters.size(); ++i) {
    if (at[1] == escape_letters[i]) return {2, static_cast<std::uint32_t>(escaped_bytes[i])};
  }
  const auto first = code_unit_at(at);
  if (!first) return {};
  if (!U16_IS_SURROGATE(*first)) return {6, *first};
  const auto second = code_unit_at(at + 6);
  if (!U16_IS_LEAD(*first) || !second || !U16_IS_TRAIL(*second)) return {};
  return {12, static_cast<std::uint32_t>(U16_GET_SUPPLEMENTARY(*first, *second))};
}

void append_code_point(std::string& text, std::uint32_t code_point) {
  std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code_point);
  text.append(bytes.begin(), bytes.begin() + size);
}

/// The value of a number such as a price, with up to seven digits on each side of its point. Those digits and
/// the power of ten are exact as doubles, so their quotient is the nearest.
std::optional<double> short_fraction(std::string_view token) {
  static constexpr std::array<Word, 8> powers{1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
  const bool is_negative = token.starts_with('-');
  const char* const digits = &token[is_negative ? 1 : 0];
  const std::size_t whole = count_digits(digits);
  if (whole >= powers.size() || digits[whole] != '.') return std::nullopt;
  const char* const fraction = digits + whole + 1;
  const std::size_t places = count_digits(fraction);
  if (places >= powers.size() || fraction + places != token.data() + token.size()) return std::nullopt;
  const Word all = value_of_digits(load_word(digits), whole) * powers[places] +
                   value_of_digits(load_word(fraction), places);
  const double size = static_cast<double>(all) / static_cast<double>(powers[places]);
  return is_negative ? -size : size;
}

}  // namespace

ScalarEnd find_closing_quote(const char* at, const char* end) {
  Scalar kind = Scalar::plain_text;
  while (true) {
    if (*at != '\\') at = skip_plain_text(at, end);
    if (at >= end) break;
    if (*at == '"') return {at, kind};
    const std::size_t size = *at == '\\' ? escape_at(at).size : 0;
    if (size == 0) break;
    kind = Scalar::escaped_text;
    at += size;
  }
  return {};
}

ScalarEnd find_number_end(const char* at, const char* end) {
  // Within these limits a number is surely finite.
  constexpr std::size_t most_whole_digits = 200;
  constexpr std::size_t most_exponent_digits = 2;
  const auto accept = [&](char one, char other) {
    const bool is_there = *at == one || *at == other;
    at += is_there ? 1 : 0;
    return is_there;
  };
  const auto accept_digits = [&] {
    const char* const first = at;
    for (std::size_t count = lane_count; count == lane_count && at < end; at += count)
      count = count_digits(at);
    return static_cast<std::size_t>(at - first);
  };

  accept('-', '-');
  const bool starts_with_zero = *at == '0';
  const std::size_t whole_digits = accept_digits();
  if (whole_digits == 0 || whole_digits > (starts_with_zero ? 1 : most_whole_digits)) return {};
  const char* const point = at;
  if (accept('.', '.') && accept_digits() == 0) return {};
  if (accept('e', 'E')) {
    accept('+', '-');
    if (const std::size_t count = accept_digits(); count == 0 || count > most_exponent_digits) return {};
  }
  return {at, at == point && whole_digits <= lane_count ? Scalar::short_integer : Scalar::other_number};
}

bool has_sound_escapes(std::string_view token) {
  for (std::size_t at = token.find('\\'); at != std::string_view::npos; at = token.find('\\', at + 2)) {
    if (escape_at(&token[at]).size == 0 && !code_unit_at(&token[at])) return false;
  }
  return true;
}

Value value_of_fraction(std::string_view token) {
  if (const auto real = short_fraction(token)) return fractional_of(token, *real);
  double nearest = 0;  // It stays if the number is too small for a double.
  std::from_chars(token.data(), token.data() + token.size(), nearest);
  return fractional_of(token, nearest);
}

std::string_view unescape(std::string_view token, std::string& plain) {
  plain.clear();
  for (std::size_t at = token.find('\\'); at != std::string_view::npos; at = token.find('\\')) {
    const Escape escape = escape_at(&token[at]);
    append_code_point(plain.append(token.substr(0, at)), escape.code_point);
    token.remove_prefix(at + escape.size);
  }
  return plain.append(token);
}

}  // namespace tidemark::io::detail
