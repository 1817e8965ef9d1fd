#include "tidemark/io/detail/decimal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>

#include "text/text.hpp"

namespace tidemark::io::detail {
namespace {

/// The exponent saturates far beyond any count of digits, so that sums with it cannot overflow.
std::int64_t exponent_of(std::string_view text) {
  constexpr std::int64_t most = std::int64_t{1} << 56U;
  std::int64_t size = 0;
  for (const char c : text) {
    if (is_digit(c)) size = std::min(most, 10 * size + (c - '0'));
  }
  return text.starts_with('-') ? -size : size;
}

std::string zeros(std::int64_t count) {
  std::string text(static_cast<std::size_t>(count), '0');
  return text;
}

}  // namespace

Decimal::Decimal(std::string_view text) : negative_(text.starts_with('-')) {
  const std::size_t mark = text.find_first_of("eE");
  if (mark != std::string_view::npos) point_ = exponent_of(text.substr(mark + 1));
  bool is_whole_part = true;
  for (const char c : text.substr(0, mark)) {
    if (c == '.') is_whole_part = false;
    if (!is_digit(c)) continue;
    digits_ += c;
    if (is_whole_part) ++point_;
  }
  normalise();
}

void Decimal::normalise() {
  digits_.erase(digits_.find_last_not_of('0') + 1);
  if (digits_.empty()) {
    negative_ = false;
    point_ = 0;
    return;
  }
  const std::size_t leading = digits_.find_first_not_of('0');
  digits_.erase(0, leading);
  point_ -= static_cast<std::int64_t>(leading);
}

std::int64_t Decimal::scale() const { return std::max<std::int64_t>(std::ssize(digits_) - point_, 0); }

Decimal Decimal::magnitude() const {
  Decimal size = *this;
  size.negative_ = false;
  return size;
}

Decimal Decimal::rounded(std::int64_t places, Ties ties) const {
  if (scale() <= places) return *this;
  if (point_ + places < 0) return Decimal("0");
  const auto kept = static_cast<std::size_t>(point_ + places);
  Decimal result = *this;
  result.digits_ = '0' + digits_.substr(0, kept);  // The zero takes a carry.
  ++result.point_;

  const std::string_view rest = std::string_view(digits_).substr(kept);
  const bool is_odd = (result.digits_.back() - '0') % 2 == 1;
  if (rest == "5" ? ties == Ties::away_from_zero || is_odd : rest > "5") {
    result.digits_.erase(result.digits_.find_last_not_of('9') + 1);
    ++result.digits_.back();
  }
  result.normalise();
  return result;
}

std::optional<std::int64_t> Decimal::integer() const {
  constexpr std::int64_t most_digits = 19;
  if (scale() > 0 || point_ > most_digits) return std::nullopt;
  const std::string text = plain();
  std::int64_t number = 0;
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{};
  return fits ? std::optional{number} : std::nullopt;
}

std::string Decimal::plain() const {
  if (digits_.empty()) return "0";
  const std::string sign = negative_ ? "-" : "";
  if (point_ <= 0) return sign + "0." + zeros(-point_) + digits_;
  if (scale() == 0) return sign + digits_ + zeros(point_ - std::ssize(digits_));
  return sign + std::string(digits_).insert(static_cast<std::size_t>(point_), 1, '.');
}

std::string Decimal::json() const {
  constexpr std::int64_t most_zeros = 38;  // Those of SQL's widest decimals.
  if (point_ >= -most_zeros && point_ - std::ssize(digits_) <= most_zeros)
    return scale() == 0 ? plain() + ".0" : plain();
  return fmt::format("{}{}{}{}e{:+}", negative_ ? "-" : "", digits_.front(), digits_.size() > 1 ? "." : "",
                     digits_.substr(1), point_ - 1);
}

std::strong_ordering operator<=>(const Decimal& a, const Decimal& b) {
  if (a.negative_ != b.negative_)
    return a.negative_ ? std::strong_ordering::less : std::strong_ordering::greater;
  const auto size_of = [](const Decimal& number) {
    return std::tuple{!number.digits_.empty(), number.point_, std::string_view(number.digits_)};
  };
  return a.negative_ ? size_of(b) <=> size_of(a) : size_of(a) <=> size_of(b);
}

std::optional<std::int64_t> exact_integer(const Value& number) {
  if (number.kind() == Value::Kind::integer) return number.as_integer();
  if (!number.is_fractional()) return std::nullopt;
  if (number.kind() == Value::Kind::real) {
    const double real = number.as_real();
    if (!std::isfinite(real) || real != std::trunc(real)) return std::nullopt;
    if (std::abs(real) <= 0x1p53) return static_cast<std::int64_t>(real);
  }
  return Decimal::of(number).integer();
}

bool outgrows_real(const Value& number) {
  constexpr std::int64_t most_exact = std::int64_t{1} << 53U;
  if (number.kind() != Value::Kind::integer) return number.is_number() && number.kind() != Value::Kind::real;
  return number.as_integer() > most_exact || number.as_integer() < -most_exact;
}

bool is_real_in_full(const Value& number) {
  if (number.kind() != Value::Kind::decimal) return false;
  const double real = number.as_real();
  return std::isfinite(real) && Decimal(fmt::format("{:.16e}", real)) == Decimal::of(number);
}

}  // namespace tidemark::io::detail
