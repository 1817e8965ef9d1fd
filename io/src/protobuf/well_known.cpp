#include "protobuf/well_known.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/logical.hpp"
#include "tidemark/io/detail/zone.hpp"

namespace tidemark::io::detail::protobuf {
namespace {

constexpr std::int64_t nanos_in_millisecond = 1'000'000;
constexpr std::int64_t nanos_in_second = 1'000'000'000;

constexpr auto well_known_types = std::to_array<std::pair<std::string_view, WellKnown>>({
    {"confluent.type.Decimal", WellKnown::decimal_bytes},
    {"google.protobuf.BoolValue", WellKnown::wrapper},
    {"google.protobuf.BytesValue", WellKnown::wrapper},
    {"google.protobuf.DoubleValue", WellKnown::wrapper},
    {"google.protobuf.Duration", WellKnown::duration},
    {"google.protobuf.FieldMask", WellKnown::field_mask},
    {"google.protobuf.FloatValue", WellKnown::wrapper},
    {"google.protobuf.Int32Value", WellKnown::wrapper},
    {"google.protobuf.Int64Value", WellKnown::wrapper},
    {"google.protobuf.ListValue", WellKnown::list},
    {"google.protobuf.StringValue", WellKnown::wrapper},
    {"google.protobuf.Struct", WellKnown::structure},
    {"google.protobuf.Timestamp", WellKnown::timestamp},
    {"google.protobuf.UInt32Value", WellKnown::wrapper},
    {"google.protobuf.UInt64Value", WellKnown::wrapper},
    {"google.protobuf.Value", WellKnown::value},
    {"google.type.Date", WellKnown::date},
    {"google.type.DateTime", WellKnown::date_time},
    {"google.type.Decimal", WellKnown::decimal_text},
    {"google.type.TimeOfDay", WellKnown::time_of_day},
});

/// The fields of a message, whose numbers each have a range.
struct BoundedFields {
  [[nodiscard]] std::int64_t number(const char* name, std::int64_t least, std::int64_t most) const {
    const std::int64_t found = integer_of(member_of(fields, name), 0);
    if (found < least || found > most) refuse_out_of_range(type);
    return found;
  }

  const Value& fields;
  std::string_view type;
};

/// In milliseconds, as all durations are, with a fraction if it has one.
Value duration_value(const BoundedFields& duration) {
  constexpr std::int64_t ten_thousand_years = 315'576'000'000;
  const std::int64_t seconds = duration.number("seconds", -ten_thousand_years, ten_thousand_years);
  const std::int64_t nanos =
      duration.number("nanos", seconds > 0 ? 0 : 1 - nanos_in_second, seconds < 0 ? 0 : nanos_in_second - 1);
  const std::int64_t whole = seconds * 1000 + nanos / nanos_in_millisecond;
  const std::int64_t finer = nanos % nanos_in_millisecond;
  if (finer == 0) return Value::integer(whole);
  const std::string digits =
      fmt::format("{}{}.{:06}", finer < 0 ? "-" : "", std::abs(whole), std::abs(finer));
  return Value::decimal(digits.substr(0, digits.find_last_not_of('0') + 1));
}

std::chrono::year_month_day civil_day(std::int64_t year, std::int64_t month, std::int64_t day) {
  return std::chrono::year{static_cast<int>(year)} / static_cast<int>(month) / static_cast<int>(day);
}

/// ISO 8601. A zero leaves a part out, as in a card's expiry or an anniversary.
std::string date_text(const BoundedFields& date) {
  const std::int64_t year = date.number("year", 0, 9999);
  const std::int64_t month = date.number("month", 0, 12);
  const std::int64_t day = date.number("day", 0, 31);
  if (month == 0 && day == 0) return year == 0 ? "" : fmt::format("{:04}", year);
  if (year != 0 && day == 0) return fmt::format("{:04}-{:02}", year, month);
  if (!civil_day(year, month, day).ok()) refuse_out_of_range(date.type);
  return year == 0 ? fmt::format("--{:02}-{:02}", month, day)
                   : fmt::format("{:04}-{:02}-{:02}", year, month, day);
}

/// The end of a day and a leap second are allowed.
std::string time_of_day_text(const BoundedFields& time) {
  const std::int64_t nanos = time.number("nanos", 0, nanos_in_second - 1);
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:09}", time.number("hours", 0, 24),
                                 time.number("minutes", 0, 59), time.number("seconds", 0, 60), nanos);
  if (nanos % nanos_in_millisecond == 0) text.resize(text.size() - 6);
  return text;
}

Zone zone_named(std::string_view name) try {
  return Zone(std::string(name));
} catch (const InvalidPipeline&) {
  throw BadInput(
      fmt::format("a DateTime is in {}, which is no time zone; correct the record", in_quotes(name)));
}

/// A time if it says where it is, and else text without an offset.
Value date_time_value(const BoundedFields& time) {
  const std::string date = date_text(time);
  if (date.empty()) return {};
  const std::string text = date + 'T' + time_of_day_text(time);
  const Value& offset = member_of(time.fields, "utc_offset");
  const Value& zone = member_of(time.fields, "time_zone");
  if (offset.is_null() && zone.is_null()) return Value::text(text);

  using namespace std::chrono;
  const Timestamp shown = sys_days{civil_day(time.number("year", 1, 9999), time.number("month", 1, 12),
                                             time.number("day", 1, 31))} +
                          hours{time.number("hours", 0, 24)} + minutes{time.number("minutes", 0, 59)} +
                          seconds{time.number("seconds", 0, 60)} +
                          milliseconds{time.number("nanos", 0, nanos_in_second - 1) / nanos_in_millisecond};
  if (offset.is_null()) return Value::time(zone_named(text_of(member_of(zone, "id"))).when_showing(shown));
  constexpr std::int64_t widest = Duration{hours{18}}.count();
  return Value::time(shown - Duration{time.number("utc_offset", -widest, widest)});
}

Value number_in_text(std::string_view text) {
  Value number = text.empty() ? Value::integer(0) : parse_number(text);
  if (number.is_null())
    throw BadInput(fmt::format("a Decimal is {}, which is no number; correct the record", in_quotes(text)));
  return number;
}

Value joined_paths(const Value& mask) {
  std::string text;
  for (const Value& path : items_of(member_of(mask, "paths")))
    text.append(text.empty() ? "" : ",").append(text_of(path));
  return Value::text(text);
}

Value set_member_of(const Value& oneof) {
  for (const auto& [name, value] : oneof.as_object()) {
    if (name != "null_value" && !value.is_null()) return value;
  }
  return {};
}

}  // namespace

WellKnown well_known_named(std::string_view full_name) {
  const auto* const found =
      std::ranges::find(well_known_types, full_name, &std::pair<std::string_view, WellKnown>::first);
  return found == well_known_types.end() ? WellKnown::none : found->second;
}

void refuse_out_of_range(std::string_view type) {
  throw BadInput(fmt::format("a {} is out of range; correct the record", type));
}

Value plain_value(WellKnown type, Value fields) {
  switch (type) {
    case WellKnown::none: break;
    case WellKnown::timestamp:
      return Value::time(
          time_of(integer_of(member_of(fields, "seconds"), 0), integer_of(member_of(fields, "nanos"), 0)));
    case WellKnown::duration: return duration_value({fields, "Duration"});
    case WellKnown::wrapper: return member_of(fields, "value");
    case WellKnown::structure: return member_of(fields, "fields");
    case WellKnown::list: return member_of(fields, "values");
    case WellKnown::value: return set_member_of(fields);
    case WellKnown::field_mask: return joined_paths(fields);
    case WellKnown::date: {
      const std::string text = date_text({fields, "Date"});
      return text.empty() ? Value{} : Value::text(text);
    }
    case WellKnown::time_of_day: return Value::text(time_of_day_text({fields, "TimeOfDay"}));
    case WellKnown::date_time: return date_time_value({fields, "DateTime"});
    case WellKnown::decimal_text: return number_in_text(text_of(member_of(fields, "value")));
    case WellKnown::decimal_bytes:
      return scaled_decimal(text_of(member_of(fields, "value")), integer_of(member_of(fields, "scale"), 0));
  }
  return fields;
}

}  // namespace tidemark::io::detail::protobuf
