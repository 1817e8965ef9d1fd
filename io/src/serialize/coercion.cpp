#include "serialize/coercion.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <limits>

#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/logical.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::io::detail::serialize {
namespace {

constexpr int digits_of_nanos = 9;

std::int64_t power_of_ten(int exponent) {
  std::int64_t power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

PreciseTime precise(Timestamp time, std::int64_t finer_nanos = 0) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return {second.time_since_epoch().count(), std::chrono::nanoseconds{time - second}.count() + finer_nanos};
}

/// What a time's text has beyond the millisecond, in nanoseconds.
std::optional<std::int64_t> finer_nanos_in(const std::string& text) {
  static const RE2 finer(R"(:\d\d[.,]\d{3}(\d{1,6}))");
  std::string digits;
  if (!RE2::PartialMatch(text, finer, &digits)) return std::nullopt;
  digits.resize(6, '0');
  return std::stoll(digits);
}

std::string twos_complement(std::string_view digits, bool negative) {
  std::string bytes(digits.size() / 2 + 1, '\0');  // The lowest first, with room for the sign.
  const auto multiply_and_add = [&](unsigned factor, unsigned carry) {
    for (char& byte : bytes) {
      carry += static_cast<std::uint8_t>(byte) * factor;
      byte = static_cast<char>(carry & 0xFFU);
      carry >>= 8U;
    }
  };
  for (const char digit : digits) multiply_and_add(10, static_cast<unsigned>(digit - '0'));
  if (negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
    multiply_and_add(1, 1);
  }
  const auto sign_of = [](char byte) { return static_cast<std::uint8_t>(byte) >= 0x80 ? '\xFF' : '\0'; };
  while (bytes.size() > 1 && bytes.back() == sign_of(bytes[bytes.size() - 2])) bytes.pop_back();
  std::ranges::reverse(bytes);
  return bytes;
}

}  // namespace

std::optional<std::int64_t> PreciseTime::count(int scale) const {
  std::int64_t units = 0;
  if (__builtin_mul_overflow(seconds, power_of_ten(scale), &units) ||
      __builtin_add_overflow(units, nanos / power_of_ten(digits_of_nanos - scale), &units))
    return std::nullopt;
  return units;
}

bool real_holds(const Value& number) {
  if (!outgrows_real(number) || is_real_in_full(number)) return true;
  // Such as 12.50, which is kept as its digits only for the sake of the zero.
  return number.kind() == Value::Kind::decimal && std::isfinite(number.as_real()) &&
         Decimal::of(number) == Decimal::of(Value::real(number.as_real()));
}

Value Coercion::number(const Value& value, Fit fit) const {
  if (value.is_number()) return value;
  return value.is_text() && may_interpret(fit) ? to_number_or_null(value) : Value{};
}

bool Coercion::is_null(const Value& value, Fit fit) const {
  return value.is_null() || (may_interpret(fit) && is_missing(value));
}

std::optional<bool> Coercion::boolean(const Value& value, Fit fit) const try {
  if (value.kind() != Value::Kind::boolean && !may_interpret(fit)) return std::nullopt;
  const Value truth = to_boolean(value);
  return truth.is_null() ? std::nullopt : std::optional{truth.as_boolean()};
} catch (const BadInput&) {
  return std::nullopt;
}

std::optional<std::int64_t> Coercion::integer(const Value& value, Fit fit) const {
  if (value.kind() == Value::Kind::integer) return value.as_integer();
  if (value.kind() == Value::Kind::time && may_interpret(fit))
    return value.as_time().time_since_epoch().count();
  const Value found = number(value, fit);
  return fit == Fit::exact || found.is_null() ? std::nullopt : exact_integer(found);
}

std::optional<std::uint64_t> Coercion::unsigned_integer(const Value& value, Fit fit) const {
  if (const auto small = integer(value, fit))
    return *small < 0 ? std::nullopt : std::optional{static_cast<std::uint64_t>(*small)};
  const Value found = number(value, fit);
  if (found.kind() != Value::Kind::big_integer) return std::nullopt;
  const std::string_view digits = found.as_text();
  std::uint64_t large = 0;
  const bool is_read = std::from_chars(digits.data(), digits.data() + digits.size(), large).ec == std::errc{};
  return is_read ? std::optional{large} : std::nullopt;
}

std::optional<double> Coercion::real(const Value& value, Fit fit) const {
  if (value.kind() == Value::Kind::real) return value.as_real();
  const Value found = number(value, fit);
  if (found.is_null() || (fit == Fit::exact && !found.is_fractional())) return std::nullopt;
  const bool holds = real_holds(found) || (may_interpret(fit) && std::isfinite(found.as_real()));
  return holds ? std::optional{found.as_real()} : std::nullopt;
}

std::optional<float> Coercion::short_real(const Value& value, Fit fit) const {
  const std::optional<double> wide = real(value, fit);
  if (!wide || (std::isfinite(*wide) && std::abs(*wide) > std::numeric_limits<float>::max()))
    return std::nullopt;
  const auto narrow = static_cast<float>(*wide);
  return may_interpret(fit) || static_cast<double>(narrow) == *wide ? std::optional{narrow} : std::nullopt;
}

std::optional<ScaledNumber> Coercion::decimal(const Value& value, Fit fit,
                                              std::optional<std::int64_t> scale) const {
  const Value found = number(value, fit);
  if (found.is_null() || (found.kind() == Value::Kind::real && !std::isfinite(found.as_real())))
    return std::nullopt;
  const Decimal exact = Decimal::of(found);
  const std::int64_t places = scale.value_or(exact.scale());
  if (exact.scale() > places || std::max(exact.whole_digits(), places) > max_decimal_scale)
    return std::nullopt;
  std::string digits = exact.plain();
  const bool negative = digits.starts_with('-');
  std::erase_if(digits, [](char c) { return !is_digit(c); });
  digits.append(static_cast<std::size_t>(places - exact.scale()), '0');
  digits.erase(0, digits.find_first_not_of('0'));
  return ScaledNumber{twos_complement(digits, negative), places,
                      std::max<std::int64_t>(std::ssize(digits), 1)};
}

std::optional<PreciseTime> Coercion::time(const Value& value, Fit fit, TimeForm form,
                                          std::string_view column) const try {
  if (value.kind() == Value::Kind::time && form == TimeForm::instant) return precise(value.as_time());
  if (!may_interpret(fit)) return std::nullopt;
  const std::string given = to_string(value);
  std::optional<std::string> iso = spell_time_(value, std::string(column), form);
  if (form == TimeForm::time_of_day) iso = "1970-01-01T" + iso.value_or(given);
  if (!iso) return std::nullopt;
  static const TimeReader reader("", {"iso"});
  return precise(reader(Value::text(*iso)), finer_nanos_in(given).value_or(finer_nanos_in(*iso).value_or(0)));
} catch (const BadInput&) {
  return std::nullopt;
}

std::optional<std::string_view> Coercion::text(const Value& value, Fit fit, std::string& buffer) {
  if (value.is_text()) return is_utf8(value.as_text()) ? std::optional{value.as_text()} : std::nullopt;
  return bytes(value, fit, buffer);
}

std::optional<std::string_view> Coercion::bytes(const Value& value, Fit fit, std::string& buffer) {
  if (value.is_text()) return value.as_text();
  if (fit != Fit::as_text || value.is_null()) return std::nullopt;
  buffer = to_string(value);
  return buffer;
}

}  // namespace tidemark::io::detail::serialize
