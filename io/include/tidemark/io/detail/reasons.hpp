#pragma once

#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"

// Why a value cannot be converted, for code that notes bad records and throws nothing.

namespace tidemark::io::detail {

/// `field "FIELD" is VALUE, which is not EXPECTED; REMEDY`.
[[nodiscard]] std::string why_not(const Value& value, std::string_view field, std::string_view expected,
                                  std::string_view remedy = "correct the record");

/// What `to_number` would throw.
[[nodiscard]] std::string why_not_a_number(const Value& value, std::string_view field);

}  // namespace tidemark::io::detail
