#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// How many digits a result keeps: those of SQL's widest decimals.
inline constexpr std::size_t exact_digits = 38;

/// Whether a number is whole, and longer than that.
[[nodiscard]] inline bool has_too_many_digits(const Value& number) {
  return number.kind() == Value::Kind::big_integer &&
         number.as_text().size() > exact_digits + (number.as_text().front() == '-' ? 1 : 0);
}

/// A decimal number that is never rounded: a count of units, and how many of its digits follow the point. The
/// count is one word while it fits, as sums of money do, and of any length after that.
class Exact {
 public:
  enum class Rounding : std::uint8_t { down, up, half_away };

  /// Zero.
  Exact() = default;
  explicit Exact(std::int64_t whole) : units_(whole) {}

  /// The exact form of a finite value that `is_number`. A real stands for the digits that it was read from,
  /// which are the fewest that give it.
  [[nodiscard]] static Exact of(const Value& number) {
    if (number.kind() == Value::Kind::integer) return Exact{number.as_integer()};
    if (number.kind() != Value::Kind::real) return of_digits(number);
    // No two numbers of up to 15 digits are the same double, so a guess that gives it back is right.
    const double real = number.as_real();
    for (const int scale : {2, 6}) {
      const auto unit = static_cast<double>(power_of_ten(scale));
      if (std::abs(real * unit) >= 1e15) break;
      const auto units = static_cast<std::int64_t>(real * unit + std::copysign(0.5, real));
      if (static_cast<double>(units) / unit == real) return {units, scale};
    }
    return of_real(real);
  }

  Exact(const Exact& other)
      : units_(other.units_), scale_(other.scale_), is_fractional_(other.is_fractional_) {
    if (other.is_long_) copy_long(other);
  }
  Exact(Exact&& other) noexcept { swap(other); }
  Exact& operator=(Exact other) noexcept {
    swap(other);
    return *this;
  }
  ~Exact() {
    if (is_long_) free_long();
  }

  Exact& operator+=(const Exact& other) {
    std::int64_t sum = 0;
    if (is_long_ || other.is_long_ || scale_ != other.scale_ ||
        __builtin_add_overflow(units_, other.units_, &sum)) [[unlikely]]
      return add_unlike(other);
    units_ = sum;
    is_fractional_ = is_fractional_ || other.is_fractional_;
    return *this;
  }

  [[nodiscard]] Exact operator-() const { return *this * Exact{-1}; }
  [[nodiscard]] Exact operator*(const Exact& other) const;

  /// The remainder, which has this number's sign. `divisor` is not zero.
  [[nodiscard]] Exact operator%(const Exact& divisor) const;

  /// The nearest double. `divisor` is not zero.
  [[nodiscard]] double divided_by(const Exact& divisor) const;

  /// The number rounded to `places` decimal places. With none, the result is whole.
  [[nodiscard]] Exact rounded(int places, Rounding rounding) const;

  /// Whether any number that it came from was written with a point or an exponent, as it then is too.
  [[nodiscard]] bool is_fractional() const { return is_fractional_; }

  /// The number as a value. A fractional one becomes the nearest real if it has over `exact_digits`.
  [[nodiscard]] Value value() const {
    return is_long_ || is_fractional_ ? value_of_any() : Value::integer(units_);
  }

  void save(Encoder& out) const;
  [[nodiscard]] static Exact load(Decoder& in);

 private:
  struct Long;

  static constexpr int word_digits = 18;

  static std::int64_t power_of_ten(int exponent) {
    static constexpr auto powers = [] {
      std::array<std::int64_t, word_digits + 1> all{1};
      for (std::size_t i = 1; i < all.size(); ++i) all[i] = 10 * all[i - 1];
      return all;
    }();
    return powers[static_cast<std::size_t>(exponent)];
  }

  Exact(std::int64_t units, int scale) : units_(units), scale_(scale), is_fractional_(true) {}
  Exact(Long units, int scale, bool is_fractional);

  [[nodiscard]] static Exact of_real(double real);
  [[nodiscard]] static Exact of_digits(const Value& number);

  void swap(Exact& other) noexcept {
    std::swap(units_, other.units_);
    std::swap(scale_, other.scale_);
    std::swap(is_fractional_, other.is_fractional_);
    std::swap(is_long_, other.is_long_);
  }

  [[nodiscard]] Long& long_units() const;
  void copy_long(const Exact& other);
  void free_long() noexcept;

  /// The number's units at a scale that is at least its own. `word_at` returns false if a word cannot hold
  /// them.
  [[nodiscard]] bool word_at(int scale, std::int64_t& units) const;
  [[nodiscard]] Long long_at(int scale) const;

  Exact& add_unlike(const Exact& other);
  [[nodiscard]] Value value_of_any() const;
  [[nodiscard]] std::string units_as_text() const;

  std::int64_t units_ = 0;  ///< If it is long, the address of its `Long`, which keeps a sum in 16 bytes.
  int scale_ = 0;           ///< Zero if it is whole.
  bool is_fractional_ = false;
  bool is_long_ = false;
};

}  // namespace tidemark::jobs
