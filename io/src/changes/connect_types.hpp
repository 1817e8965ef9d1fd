#pragma once

#include <cstdint>
#include <string_view>

#include "tidemark/io/detail/logical.hpp"

// The logical types of Kafka Connect and of Debezium, which their schemas give as names.

namespace tidemark::io::detail {

inline constexpr std::string_view connect_decimal = "org.apache.kafka.connect.data.Decimal";
inline constexpr std::string_view variable_scale_decimal = "io.debezium.data.VariableScaleDecimal";

/// What the whole numbers of a type with this name stand for, if anything.
[[nodiscard]] Logical connect_type(std::string_view name);

/// As `interpret`, but it never fails: a database also has times that are infinite, or are outside the day.
[[nodiscard]] Value connect_value(Logical logical, std::int64_t number);

}  // namespace tidemark::io::detail
