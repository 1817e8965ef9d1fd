#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// A finite number as its decimal digits, for where a double would round it.
class Decimal {
 public:
  enum class Ties : std::uint8_t { away_from_zero, to_even };

  /// `text` must spell a number: digits, with or without a sign, a point and an exponent.
  explicit Decimal(std::string_view text);

  /// The digits of a finite value that `is_number`. A real has the digits that output shows.
  [[nodiscard]] static Decimal of(const Value& number) { return Decimal(to_string(number)); }

  /// How many digits it has before the point. Below 0.1 that is negative, by the zeros after the point.
  [[nodiscard]] std::int64_t whole_digits() const { return point_; }

  /// How many digits it has after the point.
  [[nodiscard]] std::int64_t scale() const;

  [[nodiscard]] Decimal magnitude() const;
  [[nodiscard]] Decimal rounded(std::int64_t places, Ties ties = Ties::away_from_zero) const;

  /// Nothing if it has a fraction, or is beyond 64 bits.
  [[nodiscard]] std::optional<std::int64_t> integer() const;

  /// Without an exponent, so it may be very long.
  [[nodiscard]] std::string plain() const;

  /// With a point or an exponent, and the same for equal numbers.
  [[nodiscard]] std::string json() const;

  friend bool operator==(const Decimal&, const Decimal&) = default;
  friend std::strong_ordering operator<=>(const Decimal& a, const Decimal& b);

 private:
  void normalise();

  bool negative_ = false;
  std::string digits_;  // Without a zero at either end, so zero has none.
  std::int64_t point_ = 0;
};

/// Whether a number is finite and whole, and within 64 bits; and then its value.
[[nodiscard]] std::optional<std::int64_t> exact_integer(const Value& number);

/// Whether a number would be written with other digits if it were kept as a double.
[[nodiscard]] bool outgrows_real(const Value& number);

/// Whether a number is a double that was printed with all its 17 digits, as `0.10000000000000001` is.
[[nodiscard]] bool is_real_in_full(const Value& number);

}  // namespace tidemark::io::detail
