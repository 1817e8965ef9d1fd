#pragma once

#include <cstdint>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail {

inline constexpr int max_decimal_scale = 1000;

/// What a number or some bytes stand for, in Avro and in Arrow. A `big_decimal` holds its own scale.
struct Logical {
  enum class Kind : std::uint8_t {
    none,
    date,
    time_of_day,
    timestamp,
    local_timestamp,
    decimal,
    big_decimal,
    uuid
  };

  Kind kind = Kind::none;
  int scale = 0;            ///< The digits after the point, in a decimal or in a count of seconds.
  bool of_connect = false;  ///< Kafka Connect or Debezium has named it: see `connect_value`.
  int precision = 0;        ///< The most digits of a decimal, if that is known.

  explicit operator bool() const { return kind != Kind::none; }
};

// The functions below throw `BadInput` if the value is out of range.

[[nodiscard]] Value interpret(Logical logical, std::int64_t number);
[[nodiscard]] Value interpret(Logical logical, std::string_view bytes);

/// `unscaled` is in two's complement, and `scale` may be negative.
[[nodiscard]] Value scaled_decimal(std::string_view unscaled, std::int64_t scale);

}  // namespace tidemark::io::detail
