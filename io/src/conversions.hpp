#pragma once

#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

/// The decimal number that all of `text` spells, or null. Infinities and NaN are not numbers.
[[nodiscard]] Value parse_number(std::string_view text);

/// Throws `BadInput`: `field "FIELD" is VALUE, which is not EXPECTED; REMEDY`.
[[noreturn]] void refuse_value(const Value& value, std::string_view field, std::string_view expected,
                               std::string_view remedy = "correct the record");

}  // namespace tidemark::io::detail
