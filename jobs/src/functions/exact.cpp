#include "functions/exact.hpp"

#include <fmt/core.h>

#include <boost/multiprecision/cpp_int.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::jobs {
namespace {

using Integer =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// No double has a digit further behind the point, so one record cannot make a sum long without end.
constexpr int most_places = 350;

/// A product of two such numbers has twice as many.
constexpr int most_stored_places = 2 * most_places;

Integer ten_to(int exponent) {
  return boost::multiprecision::pow(Integer{10}, static_cast<unsigned>(exponent));
}

/// The integer that a sign and digits spell. A point among them is passed over.
Integer integer_of(std::string_view text) {
  Integer units;
  for (const char letter : text) {
    if (letter >= '0' && letter <= '9') units = 10 * units + (letter - '0');
  }
  return text.starts_with('-') ? -units : units;
}

template <class Units>
Units divide(const Units& units, const Units& unit, Exact::Rounding rounding) {
  const Units rest = units % unit;
  const bool is_half =
      rounding == Exact::Rounding::half_away && (rest >= unit - rest || -rest >= unit + rest);
  if (rest > 0 && (is_half || rounding == Exact::Rounding::up)) return units / unit + 1;
  if (rest < 0 && (is_half || rounding == Exact::Rounding::down)) return units / unit - 1;
  return units / unit;
}

}  // namespace

struct Exact::Long {
  Integer units;
};

Exact::Exact(Long units, int scale, bool is_fractional) : scale_(scale), is_fractional_(is_fractional) {
  using Word = std::numeric_limits<std::int64_t>;
  is_long_ = units.units < Word::min() || units.units > Word::max();
  units_ = is_long_ ? std::bit_cast<std::int64_t>(new Long(std::move(units)))
                    : static_cast<std::int64_t>(units.units);
}

Exact::Long& Exact::long_units() const { return *std::bit_cast<Long*>(units_); }

void Exact::copy_long(const Exact& other) {
  units_ = std::bit_cast<std::int64_t>(new Long(other.long_units()));
  is_long_ = true;
}

void Exact::free_long() noexcept {
  delete &long_units();
  is_long_ = false;
}

Exact Exact::of_real(double real) {
  std::array<char, 32> text{};
  const char* const end =
      std::to_chars(text.data(), text.data() + text.size(), std::abs(real), std::chars_format::scientific)
          .ptr;
  const char* letter = text.data();
  std::int64_t units = 0;
  int places = -1;
  for (; *letter != 'e'; ++letter) {
    if (*letter == '.') continue;
    units = 10 * units + (*letter - '0');
    ++places;
  }
  int exponent = 0;
  std::from_chars(letter + (letter[1] == '+' ? 2 : 1), end, exponent);
  return {real < 0 ? -units : units, places - exponent};
}

Exact Exact::of_digits(const Value& number) {
  const io::detail::Decimal digits = io::detail::Decimal::of(number).rounded(most_places);
  return {{integer_of(digits.plain())}, static_cast<int>(digits.scale()), number.is_fractional()};
}

bool Exact::word_at(int scale, std::int64_t& units) const {
  return !is_long_ && scale - scale_ <= word_digits &&
         !__builtin_mul_overflow(units_, power_of_ten(scale - scale_), &units);
}

Exact::Long Exact::long_at(int scale) const {
  Integer units = is_long_ ? long_units().units : Integer{units_};
  for (int left = scale - scale_; left > 0; left -= word_digits)
    units *= power_of_ten(std::min(left, word_digits));
  return {std::move(units)};
}

Exact& Exact::add_unlike(const Exact& other) {
  const int scale = std::max(scale_, other.scale_);
  is_fractional_ = is_fractional_ || other.is_fractional_;
  std::int64_t own = 0;
  std::int64_t others = 0;
  if (word_at(scale, own) && other.word_at(scale, others) && !__builtin_add_overflow(own, others, &own)) {
    units_ = own;
    scale_ = scale;
  } else if (is_long_ && scale == scale_) {
    long_units().units += other.long_at(scale).units;
  } else {
    *this = Exact{{long_at(scale).units + other.long_at(scale).units}, scale, is_fractional_};
  }
  return *this;
}

Exact Exact::operator*(const Exact& other) const {
  Exact product;
  product.scale_ = scale_ + other.scale_;
  product.is_fractional_ = is_fractional_ || other.is_fractional_;
  if (!is_long_ && !other.is_long_ && !__builtin_mul_overflow(units_, other.units_, &product.units_))
    return product;
  return {
      {long_at(scale_).units * other.long_at(other.scale_).units}, product.scale_, product.is_fractional_};
}

Exact Exact::operator%(const Exact& divisor) const {
  const int scale = std::max(scale_, divisor.scale_);
  return {
      {long_at(scale).units % divisor.long_at(scale).units}, scale, is_fractional_ || divisor.is_fractional_};
}

double Exact::divided_by(const Exact& divisor) const {
  const int scale = std::max(scale_, divisor.scale_);
  const auto is_a_double = [](std::int64_t units) { return std::abs(static_cast<double>(units)) < 0x1p53; };
  std::int64_t own = 0;
  std::int64_t others = 0;
  if (word_at(scale, own) && divisor.word_at(scale, others) && is_a_double(own) && is_a_double(others))
    return static_cast<double>(own) / static_cast<double>(others);

  // The quotient gets more digits than a double has, however long the divisor is.
  const Integer under = divisor.long_at(scale).units;
  const int places = static_cast<int>(exact_digits + boost::multiprecision::msb(abs(under)) / 3);
  const Integer quotient = long_at(scale + places).units / under;
  return Value::decimal(fmt::format("{}e{}", quotient.str(), -places)).as_real();
}

Exact Exact::rounded(int places, Rounding rounding) const {
  if (scale_ <= places) return places > 0 ? *this : Exact{long_at(0), 0, false};
  if (is_long_ || scale_ - places > word_digits)
    return {{divide(long_at(scale_).units, ten_to(scale_ - places), rounding)}, places, places > 0};
  const std::int64_t units = divide(units_, power_of_ten(scale_ - places), rounding);
  return places > 0 ? Exact{units, places} : Exact{units};
}

std::string Exact::units_as_text() const {
  return is_long_ ? long_units().units.str() : std::to_string(units_);
}

Value Exact::value_of_any() const {
  if (!is_fractional_) return to_number(Value::text(units_as_text()));
  if (!is_long_ && scale_ >= 0 && scale_ <= word_digits && std::abs(static_cast<double>(units_)) < 1e15)
    return Value::real(static_cast<double>(units_) / static_cast<double>(power_of_ten(scale_)));

  const std::string units = units_as_text();
  Value number = Value::decimal(fmt::format("{}e{}", units, -scale_));
  if (number.kind() == Value::Kind::real) return number;
  const std::size_t digits = units.find_last_not_of('0') + 1 - units.find_first_not_of('-');
  return digits > exact_digits && std::isfinite(number.as_real()) ? Value::real(number.as_real())
                                                                  : std::move(number);
}

// Stored as a byte of flags, the scale if it is fractional, and the units, which are text if they are long.

void Exact::save(Encoder& out) const {
  out.put_byte(static_cast<std::uint8_t>((is_fractional_ ? 1U : 0U) | (is_long_ ? 2U : 0U)));
  if (is_fractional_) out.put_signed(scale_);
  is_long_ ? out.put_blob(units_as_text()) : out.put_signed(units_);
}

Exact Exact::load(Decoder& in) {
  const unsigned flags = in.get_byte();
  const bool is_fractional = (flags & 1U) != 0;
  const std::int64_t scale = is_fractional ? in.get_signed() : 0;
  if (scale < -most_stored_places || scale > most_stored_places) throw Error("a stored sum is out of range");
  return {{(flags & 2U) != 0 ? integer_of(in.get_blob()) : Integer{in.get_signed()}},
          static_cast<int>(scale),
          is_fractional};
}

}  // namespace tidemark::jobs
