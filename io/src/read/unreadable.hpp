#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "tidemark/io/value.hpp"

// An envelope is decoded whole, before it is known which of its values are used. One that cannot be read,
// such as JSON's `Infinity` or a date that is out of range, is meanwhile a NaN with a payload of its own.

namespace tidemark::io::detail {

inline constexpr std::uint64_t unreadable_bits = 0x7FF8'0000'0BAD'0BAD;

[[nodiscard]] inline Value unreadable() { return Value::real(std::bit_cast<double>(unreadable_bits)); }

[[nodiscard]] inline bool holds_unreadable(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::real: return std::bit_cast<std::uint64_t>(value.as_real()) == unreadable_bits;
    case Value::Kind::list: return std::ranges::any_of(value.as_list(), holds_unreadable);
    case Value::Kind::object: return std::ranges::any_of(value.as_object(), holds_unreadable, &Member::value);
    default: return false;
  }
}

}  // namespace tidemark::io::detail
