#include "tidemark/io/detail/logical.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/varint.hpp"

namespace tidemark::io::detail {
namespace {

constexpr Duration one_day = std::chrono::days{1};
constexpr std::size_t max_decimal_size = 256;

/// A count of seconds with 3, 6 or 9 digits after the point, split at the millisecond.
struct Instant {
  Instant(std::int64_t count, int scale) : finer_digits(scale - 3) {
    std::int64_t per_millisecond = 1;
    for (int digit = 0; digit < finer_digits; ++digit) per_millisecond *= 10;
    const bool borrows = count % per_millisecond < 0;
    since_1970 = Duration{count / per_millisecond - (borrows ? 1 : 0)};
    finer = count % per_millisecond + (borrows ? per_millisecond : 0);
  }

  [[nodiscard]] Timestamp time() const {
    if (since_1970 > -max_duration && since_1970 < max_duration) return Timestamp{since_1970};
    throw BadInput("a time is over 292,000 years from 1970; correct it");
  }

  /// ISO 8601 with all the digits, and no offset.
  [[nodiscard]] std::string text() const {
    std::string text;
    append_timestamp(text, time());
    text.pop_back();
    return finer_digits == 0 ? text : fmt::format("{}{:0{}}", text, finer, finer_digits);
  }

  int finer_digits;
  Duration since_1970{};
  std::int64_t finer = 0;
};

Value date_of(std::int64_t days) {
  const std::string text = Instant(days * one_day.count(), 3).text();
  return Value::text(text.substr(0, text.find('T')));
}

Value time_of_day(const Instant& instant) {
  if (instant.since_1970 < Duration{} || instant.since_1970 >= one_day) {
    throw BadInput("a time of day is outside the day; correct it");
  }
  const std::string text = instant.text();
  return Value::text(text.substr(text.find('T') + 1));
}

/// The digits of the size of a number in two's complement, the lowest first.
std::string digits_of(std::string_view bytes, bool negative) {
  std::string digits;
  const auto multiply_and_add = [&](int factor, int carry) {
    for (char& digit : digits) {
      carry += (digit - '0') * factor;
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits += static_cast<char>('0' + carry % 10);
  };
  for (const char byte : bytes) multiply_and_add(256, static_cast<std::uint8_t>(negative ? ~byte : byte));
  if (negative) multiply_and_add(1, 1);
  return digits;
}

Value decimal_of(std::string_view bytes, std::size_t scale) {
  if (bytes.size() > max_decimal_size) {
    throw BadInput(fmt::format("a decimal is over {} bytes long; correct the record", max_decimal_size));
  }
  const bool negative = !bytes.empty() && static_cast<std::uint8_t>(bytes.front()) >= 0x80;
  std::string text = digits_of(bytes, negative);
  text.resize(std::max(text.size(), scale + 1), '0');
  if (scale > 0) text.insert(scale, 1, '.');
  if (negative) text += '-';
  std::ranges::reverse(text);
  return scale == 0 ? parse_number(text) : Value::decimal(text);
}

/// Avro's `big-decimal`: the size of the unscaled number, its bytes, and then the scale.
Value big_decimal_of(std::string_view bytes) {
  const auto require = [](bool is_sound, std::string_view cause) {
    if (!is_sound) throw BadInput(fmt::format("a big-decimal is damaged: {}; correct the record", cause));
  };
  const auto take = [&](std::size_t size) {
    require(size <= bytes.size(), "it ends in the middle of a value");
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  };
  const auto take_integer = [&] {
    const auto number = read_varint([&] { return static_cast<std::uint8_t>(take(1).front()); });
    require(number.has_value(), "a number has over 64 bits");
    return number.value_or(0);
  };
  const std::int64_t size = take_integer();
  require(size >= 0, "a length is negative");
  const std::string_view unscaled = take(static_cast<std::size_t>(size));
  const std::int64_t scale = take_integer();
  require(scale >= -max_decimal_scale && scale <= max_decimal_scale && bytes.empty(),
          "its scale is out of range");
  return scaled_decimal(unscaled, scale);
}

Value uuid_of(std::string_view bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<std::uint8_t>(bytes[i]));
  }
  return Value::text(text);
}

}  // namespace

Value scaled_decimal(std::string_view unscaled, std::int64_t scale) {
  if (scale < -max_decimal_scale || scale > max_decimal_scale) {
    throw BadInput(fmt::format("a decimal has the scale {}, which is beyond {}; correct the record", scale,
                               max_decimal_scale));
  }
  const Value number = decimal_of(unscaled, std::max<std::int64_t>(scale, 0));
  return scale >= 0 || number == Value::integer(0)
             ? number
             : parse_number(to_string(number) + std::string(-scale, '0'));
}

Value interpret(Logical logical, std::int64_t number) {
  switch (logical.kind) {
    case Logical::Kind::timestamp: return Value::time(Instant(number, logical.scale).time());
    case Logical::Kind::local_timestamp: return Value::text(Instant(number, logical.scale).text());
    case Logical::Kind::date: return date_of(number);
    case Logical::Kind::time_of_day: return time_of_day({number, logical.scale});
    default: return Value::integer(number);
  }
}

Value interpret(Logical logical, std::string_view bytes) {
  switch (logical.kind) {
    case Logical::Kind::decimal: return decimal_of(bytes, logical.scale);
    case Logical::Kind::big_decimal: return big_decimal_of(bytes);
    case Logical::Kind::uuid: return uuid_of(bytes);
    default: return Value::text(bytes);
  }
}

}  // namespace tidemark::io::detail
