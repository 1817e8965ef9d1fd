#include "changes/connect_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tidemark/error.hpp"

namespace tidemark::io::detail {
namespace {

struct NamedLogical {
  std::string_view name;
  Logical logical;
};

/// Debezium's timestamps are those of columns without a zone. It writes the others as ISO 8601.
constexpr auto connect_types = std::to_array<NamedLogical>({
    {"org.apache.kafka.connect.data.Date", {Logical::Kind::date}},
    {"org.apache.kafka.connect.data.Time", {Logical::Kind::time_of_day, 3}},
    {"org.apache.kafka.connect.data.Timestamp", {Logical::Kind::timestamp, 3}},
    {"io.debezium.time.Date", {Logical::Kind::date}},
    {"io.debezium.time.Time", {Logical::Kind::time_of_day, 3}},
    {"io.debezium.time.MicroTime", {Logical::Kind::time_of_day, 6}},
    {"io.debezium.time.NanoTime", {Logical::Kind::time_of_day, 9}},
    {"io.debezium.time.Timestamp", {Logical::Kind::local_timestamp, 3}},
    {"io.debezium.time.MicroTimestamp", {Logical::Kind::local_timestamp, 6}},
    {"io.debezium.time.NanoTimestamp", {Logical::Kind::local_timestamp, 9}},
});

// PostgreSQL's `infinity` and `-infinity`, as its JDBC driver counts them. They are the same in every unit.
constexpr std::int64_t infinite_future = 9'223'372'036'825'200'000;
constexpr std::int64_t infinite_past = -9'223'372'036'832'400'000;

/// PostgreSQL has `24:00:00`, and MySQL's times run from `-838:59:59` to `838:59:59`.
Value hours_and_minutes(std::int64_t count, int scale) {
  std::uint64_t per_second = 1;
  for (int digit = 0; digit < scale; ++digit) per_second *= 10;
  const auto bits = static_cast<std::uint64_t>(count);
  const std::uint64_t size = count < 0 ? 0 - bits : bits;
  const std::uint64_t seconds = size / per_second;
  return Value::text(fmt::format("{}{:02}:{:02}:{:02}.{:0{}}", count < 0 ? "-" : "", seconds / 3600,
                                 seconds / 60 % 60, seconds % 60, size % per_second, scale));
}

}  // namespace

Logical connect_type(std::string_view name) {
  const auto* const known = std::ranges::find(connect_types, name, &NamedLogical::name);
  return known == connect_types.end() ? Logical{} : Logical{known->logical.kind, known->logical.scale, true};
}

Value connect_value(Logical logical, std::int64_t number) {
  if (logical.kind == Logical::Kind::time_of_day) return hours_and_minutes(number, logical.scale);
  const auto infinity = [number] { return Value::text(number > 0 ? "infinity" : "-infinity"); };
  if (logical && (number == infinite_future || number == infinite_past)) return infinity();
  constexpr std::int64_t most_days = max_duration / std::chrono::days{1};
  if (logical.kind == Logical::Kind::date && (number > most_days || number < -most_days)) return infinity();
  try {
    return interpret(logical, number);
  } catch (const BadInput&) {
    return infinity();
  }
}

}  // namespace tidemark::io::detail
