#pragma once

#include <compare>
#include <string_view>

#include "tidemark/io/time_reader.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// A value, and for messages the field that it came from, if any.
struct Operand {
  const Value& value;
  std::string_view field;
};

/// Null, or an empty cell. `NA` and its like are null only where a number is needed.
[[nodiscard]] inline bool is_absent(const Value& value) {
  return value.is_null() || (value.kind() == Value::Kind::cell && value.as_text().empty());
}

/// A long double holds every 64-bit integer, which a double does not.
[[nodiscard]] inline long double widened(const Value& number) {
  return number.kind() == Value::Kind::integer ? static_cast<long double>(number.as_integer())
                                               : number.as_real();
}

/// The exact order of two values that are `is_number`.
[[nodiscard]] std::partial_ordering compare_numbers(const Value& a, const Value& b);

/// SQL's comparison: `unordered` if either side is null. Text takes the type of the other side, and two cells
/// are numbers if both spell one. Throws `BadInput` if the two cannot be compared.
[[nodiscard]] std::partial_ordering compare(Operand a, Operand b, const TimeReader& times);

/// `a + b`, `a - b`, `a * b`, `a / b` or `a % b`. Times count as milliseconds. Throws `BadInput`.
[[nodiscard]] Value calculate(Operand a, char symbol, Operand b);

}  // namespace tidemark::jobs
