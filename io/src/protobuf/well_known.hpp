#pragma once

#include <cstdint>
#include <string_view>

#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::protobuf {

/// The message types of Google and Confluent that stand for a plain value.
enum class WellKnown : std::uint8_t {
  none,
  timestamp,
  duration,
  wrapper,
  structure,
  list,
  value,
  field_mask,
  date,
  time_of_day,
  date_time,
  decimal_text,
  decimal_bytes,
};

[[nodiscard]] WellKnown well_known_named(std::string_view full_name);

// The functions below throw `BadInput` if the value is out of range.

/// What an object with the fields of such a type stands for.
[[nodiscard]] Value plain_value(WellKnown type, Value fields);

[[noreturn]] void refuse_out_of_range(std::string_view type);

/// The time of a `google.protobuf.Timestamp`, rounded down to the millisecond.
[[nodiscard]] inline Timestamp time_of(std::int64_t seconds, std::int64_t nanos) {
  constexpr std::int64_t start_of_year_1 = -62'135'596'800;
  constexpr std::int64_t end_of_year_9999 = 253'402'300'800;
  if (seconds < start_of_year_1 || seconds >= end_of_year_9999 || nanos < 0 || nanos >= 1'000'000'000)
    refuse_out_of_range("Timestamp");
  return Timestamp{Duration{seconds * 1000 + nanos / 1'000'000}};
}

}  // namespace tidemark::io::detail::protobuf
