#include "columns/stated_types.hpp"

#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::sinks {

using detail::type_of;
using io::detail::exact_integer;

namespace {

std::optional<Value> number_as(ColumnType type, const Value& value) {
  Value number = to_number_or_null(value);
  if (number.is_null()) return std::nullopt;
  if (type == ColumnType::real) return Value::real(number.as_real());
  if (type == ColumnType::number) return number;
  const auto whole = exact_integer(number);
  return whole ? std::optional{Value::integer(*whole)} : std::nullopt;
}

Value json_text_of(const Value& value) {
  std::string json;
  append_json(json, value);
  return Value::text(json);
}

}  // namespace

ParquetShape::Stated stated_as(MaybeType type) {
  using Stated = ParquetShape::Stated;
  switch (type.value_or(ColumnType::number)) {
    case ColumnType::boolean: return Stated::boolean;
    case ColumnType::integer: return Stated::integer;
    case ColumnType::real: return Stated::real;
    case ColumnType::time: return Stated::time;
    case ColumnType::text:
    case ColumnType::json: return Stated::text;
    case ColumnType::number: break;
  }
  // An integer is the narrowest number, which any other widens.
  return type ? Stated::integer : Stated::none;
}

std::optional<Value> TypeConverter::operator()(const Value& value, ColumnType type,
                                               const std::string& column) try {
  if (value.is_null()) return value;
  if (type == ColumnType::text) return Value::text(to_string(value));
  if (type == ColumnType::json) return json_text_of(value);
  if (type_of(value) == type) return value;
  if (is_missing(value)) return Value{};
  if (type == ColumnType::boolean) return to_boolean(value);
  return type == ColumnType::time ? time_of(value, column) : number_as(type, value);
} catch (const BadInput&) {
  return std::nullopt;
}

std::optional<Value> TypeConverter::time_of(const Value& value, const std::string& column) {
  if (!clocks_) clocks_.emplace(Clocks{ColumnTimes(times_, windows_zone_), TimeReader(column, {"iso"})});
  const std::optional<std::string> text = clocks_->spellings.spell(value, column, TimeForm::instant);
  return text ? std::optional{Value::time(clocks_->iso(Value::text(*text)))} : std::nullopt;
}

}  // namespace tidemark::sinks
