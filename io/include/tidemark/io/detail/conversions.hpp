#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// The decimal number that all of `text` spells, or null. Infinities and NaN are not numbers.
[[nodiscard]] Value parse_number(std::string_view text);

/// As `Value::decimal`, but quicker for digits that have been read as `nearest`. Any 15 survive a double.
[[nodiscard]] inline Value fractional_of(std::string_view digits, double nearest) {
  const bool is_short = digits.size() <= std::numeric_limits<double>::digits10 &&
                        (std::isnormal(nearest) || digits.find_first_of("eE") == std::string_view::npos);
  return is_short ? Value::real(nearest) : Value::decimal(digits);
}

/// Throws `BadInput`: `field "FIELD" is VALUE, which is not EXPECTED; REMEDY`.
[[noreturn]] void refuse_value(const Value& value, std::string_view field, std::string_view expected,
                               std::string_view remedy = "correct the record");

/// `field "FIELD" is VALUE, which is not EXPECTED; REMEDY`.
[[nodiscard]] std::string why_not(const Value& value, std::string_view field, std::string_view expected,
                                  std::string_view remedy = "correct the record");

/// What `to_number` would throw.
[[nodiscard]] std::string why_not_a_number(const Value& value, std::string_view field);

[[nodiscard]] bool is_utf8(std::string_view text);

}  // namespace tidemark::io::detail
