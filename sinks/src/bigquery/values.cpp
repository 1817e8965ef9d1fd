#include "bigquery/values.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::sinks {

using io::detail::advice;
using io::detail::exact_integer;
using io::detail::integer_of;
using io::detail::items_of;
using io::detail::member_of;
using io::detail::text_of;

namespace {

struct TypeName {
  const char* name;
  ColumnType type;
  TimeForm time_form = TimeForm::instant;
};

/// The first name of each type is the one that a new column gets.
constexpr auto type_names = std::to_array<TypeName>({{"BOOLEAN", ColumnType::boolean},
                                                     {"BOOL", ColumnType::boolean},
                                                     {"INTEGER", ColumnType::integer},
                                                     {"INT64", ColumnType::integer},
                                                     {"FLOAT", ColumnType::real},
                                                     {"FLOAT64", ColumnType::real},
                                                     {"BIGNUMERIC", ColumnType::number},
                                                     {"BIGDECIMAL", ColumnType::number},
                                                     {"NUMERIC", ColumnType::number},
                                                     {"DECIMAL", ColumnType::number},
                                                     {"STRING", ColumnType::text},
                                                     {"TIMESTAMP", ColumnType::time},
                                                     {"DATETIME", ColumnType::time, TimeForm::local},
                                                     {"DATE", ColumnType::time, TimeForm::date},
                                                     {"TIME", ColumnType::time, TimeForm::time_of_day},
                                                     {"JSON", ColumnType::json}});

void set_digits(FieldType& type, const Value& field) {
  const bool is_big = type.name.starts_with("BIG");
  type.scale = is_big ? 38 : 9;
  type.limit = Decimal(
      is_big ? "5.7896044618658097711785492504343953926634992332820282019728792003956564819968e38" : "1e29");
  // The interface gives its 64-bit integers as text.
  if (const auto precision = integer_of(to_number_or_null(member_of(field, "precision")), 0); precision > 0) {
    type.scale = std::clamp<std::int64_t>(integer_of(to_number_or_null(member_of(field, "scale")), 0), 0, 38);
    type.limit = std::min(type.limit, Decimal(fmt::format("1e{}", precision - type.scale)));
  }
  if (is_same_name(text_of(member_of(field, "roundingMode")), "ROUND_HALF_EVEN"))
    type.ties = Decimal::Ties::to_even;
}

[[noreturn]] void refuse_type(const FieldType& type) {
  throw BadInput(
      advice("its type is {}; change the column, or give a new table another --column-type", type.name));
}

/// A load job refuses the digits beyond a column's scale, which a statement would round.
Value as_decimal(const Value& number, const FieldType& type) {
  if (number.kind() == Value::Kind::real && !std::isfinite(number.as_real())) return {};
  const Decimal rounded = Decimal::of(number).rounded(type.scale, type.ties);
  if (rounded.magnitude() >= type.limit) refuse_type(type);
  return number.kind() == Value::Kind::integer ? quoted_if_long(number) : Value::text(rounded.plain());
}

Value as_truth(const Value& value, const FieldType& type) try {
  return to_boolean(value);
} catch (const BadInput&) {
  refuse_type(type);
}

Value as_number(const Value& value, const FieldType& type) {
  const Value number = to_number_or_null(value);
  if (number.is_null()) refuse_type(type);
  if (type.type == ColumnType::number) return as_decimal(number, type);
  if (type.type == ColumnType::real) return quoted_if_long(number);
  const auto whole = exact_integer(number);
  if (!whole) refuse_type(type);
  return quoted_if_long(Value::integer(*whole));
}

/// BigQuery reads few of the spellings of ISO 8601, and microseconds at most.
Value as_time(const Value& value, const FieldType& type, const std::string& column,
              const ColumnTimes& times) {
  const std::optional<std::string> text = times.spell(value, column, type.time_form);
  const bool has_day = type.time_form != TimeForm::time_of_day;
  if (!text && !has_day && value.is_text()) return value;
  if (!text) {
    throw BadInput(
        advice("its type is {}, and this is neither ISO 8601 nor in the job's --time-format; read it with "
               "time(FIELD, 'FORMAT'), or change the column",
               type.name));
  }
  if (has_day && (text->starts_with("0000") || text->starts_with('+') || text->starts_with('-')))
    throw BadInput("BigQuery has only the years 1 to 9999");
  return Value::text(*text);
}

Value as_record(const Value& value, const FieldType& type, const std::string& column,
                const ColumnTimes& times) {
  if (value.kind() != Value::Kind::object) return value;
  std::vector<Member> members(value.as_object().begin(), value.as_object().end());
  for (Member& member : members) {
    const auto name = std::ranges::find_if(
        type.member_names, [&](const std::string& known) { return is_same_name(known, member.name); });
    if (name == type.member_names.end()) continue;
    const FieldType& own = type.members[static_cast<std::size_t>(name - type.member_names.begin())];
    member.value = own.converted(member.value, column + '.' + member.name, times);
  }
  return Value::object(std::move(members));
}

Value as_item(const Value& value, const FieldType& type, const std::string& column,
              const ColumnTimes& times) {
  if (type.type == ColumnType::text)
    return value.is_null() || value.is_text() ? value : Value::text(to_string(value));
  if (type.type == ColumnType::json) return value;
  if (is_missing(value)) return {};
  if (!type.type) return type.members.empty() ? quoted_if_long(value) : as_record(value, type, column, times);
  if (type.type == ColumnType::time) return as_time(value, type, column, times);
  return type.type == ColumnType::boolean ? as_truth(value, type) : as_number(value, type);
}

}  // namespace

bool is_same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || strncasecmp(&a.front(), &b.front(), a.size()) == 0);
}

FieldType FieldType::of_field(const Value& field) {
  FieldType result{.name = std::string(text_of(member_of(field, "type"))),
                   .is_repeated = is_same_name(text_of(member_of(field, "mode")), "REPEATED")};
  const auto* known = std::ranges::find_if(
      type_names, [&](const TypeName& each) { return is_same_name(each.name, result.name); });
  if (known != type_names.end()) {
    result.name = known->name;
    result.type = known->type;
    result.time_form = known->time_form;
  }
  if (result.type == ColumnType::number) set_digits(result, field);
  for (const Value& member : items_of(member_of(field, "fields"))) {
    result.member_names.emplace_back(text_of(member_of(member, "name")));
    result.members.push_back(of_field(member));
  }
  return result;
}

FieldType FieldType::of(ColumnType type) {
  const char* usual_name = std::ranges::find(type_names, type, &TypeName::type)->name;
  return of_field(Value::object({{"type", Value::text(usual_name)}}));
}

Value FieldType::converted(const Value& value, const std::string& column, const ColumnTimes& times) const {
  if (!is_repeated) return as_item(value, *this, column, times);
  if (value.kind() != Value::Kind::list) return is_missing(value) ? Value{} : value;
  std::vector<Value> items;
  for (const Value& item : value.as_list()) items.push_back(as_item(item, *this, column, times));
  return Value::list(std::move(items));
}

bool FieldType::holds(const Decimal& number) const {
  return number.scale() <= scale && number.magnitude() < limit;
}

Value quoted_if_long(const Value& value) {
  constexpr std::int64_t most_exact = (std::int64_t{1} << 53U) - 1;
  const bool is_long = value.kind() == Value::Kind::integer
                           ? value.as_integer() > most_exact || value.as_integer() < -most_exact
                           : io::detail::outgrows_real(value);
  return is_long ? Value::text(to_string(value)) : value;
}

}  // namespace tidemark::sinks
