#include "read/flat_json.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "text.hpp"

// The scanners here take eight bytes at a time, and may look into the record's padding. Each gives the end
// of what it scanned, or null to decline.

namespace tidemark::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

constexpr Word each_byte(std::uint8_t byte) { return 0x0101'0101'0101'0101ULL * byte; }

Word load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// How many bytes come before the first whose top bit is set in `marks`.
std::size_t unmarked(Word marks) { return std::countr_zero(marks & each_byte(0x80)) / 8; }

/// From inside a string to its closing quote, declining escapes, control characters and all beyond ASCII.
const char* scan_string(const char* at, const char* end) {
  for (; at < end; at += sizeof(Word)) {
    // A byte below the number subtracted wraps round. Its borrow can mark only later bytes.
    const Word word = load(at);
    const Word quotes = (word ^ each_byte('"')) - each_byte(1);
    const Word backslashes = (word ^ each_byte('\\')) - each_byte(1);
    const std::size_t plain = unmarked(word | quotes | backslashes | (word - each_byte(' ')));
    if (plain < sizeof(Word)) return at + plain < end && at[plain] == '"' ? at + plain : nullptr;
  }
  return nullptr;
}

/// Adds up to eight digits to `number`, and says how many there were.
std::size_t scan_digits(const char* at, std::uint64_t& number) {
  static constexpr std::array<std::uint64_t, 9> powers{1,       10,        100,        1000,       10'000,
                                                       100'000, 1'000'000, 10'000'000, 100'000'000};
  Word digits = load(at) ^ each_byte('0');
  const std::size_t count = unmarked(digits | (digits + each_byte(0x80 - 10)));
  if (count == 0) return 0;
  // With zeros shifted in front, neighbours combine into twos, then fours, then the whole.
  digits <<= 64 - 8 * count;
  digits = (digits * 10 + (digits >> 8U)) & 0x00FF'00FF'00FF'00FFULL;
  digits = (digits * 100 + (digits >> 16U)) & 0x0000'FFFF'0000'FFFFULL;
  digits = (digits * 10'000 + (digits >> 32U)) & 0xFFFF'FFFFULL;
  number = number * powers[count] + digits;
  return count;
}

const char* scan_fraction(const char* begin, const char* point, const char* end, Value* value) {
  const char* stop = std::find_if_not(point + 1, end, is_digit);
  if (stop == point + 1) return nullptr;
  if (value) {
    double real = 0;
    if (std::from_chars(begin, stop, real).ec != std::errc{}) return nullptr;
    *value = Value::real(real);
  }
  return stop;
}

/// Takes up to 18 digits and a fraction. An exponent is left behind, where it matches nothing.
const char* scan_number(const char* begin, const char* end, Value* value) {
  const bool negative = *begin == '-';
  const char* digits = negative ? begin + 1 : begin;
  std::uint64_t number = 0;
  std::size_t count = scan_digits(digits, number);
  if (count == 8) count += scan_digits(digits + 8, number);
  if (count == 16) count += scan_digits(digits + 16, number);
  const char* stop = digits + count;
  if (count == 0 || count > 18 || (count > 1 && *digits == '0') || stop >= end) return nullptr;
  if (*stop == '.') return scan_fraction(begin, stop, end, value);
  const auto size = static_cast<std::int64_t>(number);
  if (value) *value = Value::integer(negative ? -size : size);
  return stop;
}

const char* scan_word(const char* at, const char* end, Value* value) {
  for (const std::string_view word : {"true", "false", "null"}) {
    if (!std::string_view(at, end).starts_with(word)) continue;
    if (value) *value = word == "null" ? Value{} : Value::boolean(word == "true");
    return at + word.size();
  }
  return nullptr;
}

/// Only checks the scalar if `value` is null.
const char* scan_scalar(const char* at, const char* end, Value* value) {
  if (*at != '"') return *at <= '9' ? scan_number(at, end, value) : scan_word(at, end, value);
  const char* quote = scan_string(at + 1, end);
  if (!quote) return nullptr;
  if (value) *value = Value::text({at + 1, quote});
  return quote + 1;
}

bool skip_mark(std::string_view& text, char mark) {
  text = trim_front(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

bool FlatJson::decode(std::string_view record, Row& row) {
  if (!record.ends_with('}')) return false;
  const char* at = record.data();
  const char* const brace = &record.back();
  const char* const end = brace + 1;
  std::size_t index = 0;
  do {
    const std::string_view rest(at, brace);
    const bool known = index < steps_.size() && rest.starts_with(steps_[index].lead);
    if (!known && !learn(index, rest)) return false;
    const Step& step = steps_[index++];
    at = scan_scalar(at + step.lead.size(), end, step.slot ? &row[*step.slot] : nullptr);
    if (!at) return false;
  } while (at != brace);
  return true;
}

bool FlatJson::learn(std::size_t index, std::string_view rest) {
  std::string_view text = rest;
  if (!skip_mark(text, index == 0 ? '{' : ',') || !skip_mark(text, '"')) return false;
  const char* quote = scan_string(text.data(), text.data() + text.size());
  if (!quote) return false;
  const std::string_view name(text.data(), quote);
  text.remove_prefix(name.size() + 1);
  if (!skip_mark(text, ':')) return false;

  if (index == steps_.size()) steps_.emplace_back();
  Step& step = steps_[index];
  step.lead = rest.substr(0, rest.size() - trim_front(text).size());
  const auto wanted = std::ranges::find(projection_.named, name, &Projection::Wanted::name);
  step.slot = wanted == projection_.named.end() ? std::nullopt : std::optional{wanted->slot};
  return true;
}

}  // namespace tidemark::detail
