#include "table/conform.hpp"

#include <cmath>
#include <utility>

#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::sinks {

using detail::common_type;
using io::detail::Decimal;
using io::detail::exact_integer;
using io::detail::in_users_terms;

namespace {

Value whole_if_it_is(Value value) {
  const auto whole = exact_integer(value);
  return whole ? Value::integer(*whole) : std::move(value);
}

Value conformed_time(Value value, const TableColumn& column, const ColumnTimes& times) {
  if (const auto text = times.spell(value, column.source, column.time_form)) return Value::text(*text);
  if (!column.reads_times || times.may_pass_on(value, column.time_form)) return value;
  throw BadInput(in_users_terms(
      "it is neither ISO 8601 nor in the job's --time-format; read it with time(FIELD, 'FORMAT'), or give "
      "the column another type"));
}

}  // namespace

Value conformed(Value value, const TableColumn& column, const ColumnTimes& times) {
  if (value.kind() == Value::Kind::real && !std::isfinite(value.as_real())) return {};
  if (!column.type || value.is_null()) return value;
  const ColumnType type = *column.type;
  if (type == ColumnType::text) return value.is_text() ? std::move(value) : Value::text(to_string(value));
  if (column.is_inferred) return value;
  if (is_missing(value)) return {};
  if (type == ColumnType::time) return conformed_time(std::move(value), column, times);
  if (type == ColumnType::boolean && value.is_text()) {
    const std::string word = folded(value.as_text());
    if (word == "true" || word == "false") return Value::boolean(word == "true");
  }
  if (common_type(type, ColumnType::number) != ColumnType::number) return value;
  if (Value number = to_number_or_null(value); !number.is_null()) value = std::move(number);
  if (type == ColumnType::real && value.kind() == Value::Kind::decimal) return Value::real(value.as_real());
  return type == ColumnType::integer ? whole_if_it_is(std::move(value)) : value;
}

Value conformed_key(Value value, const TableColumn& column, const ColumnTimes& times) {
  const bool is_local = column.type == ColumnType::time && column.time_form == TimeForm::local;
  if (is_local && value.kind() == Value::Kind::time && times.is_repeated(value.as_time())) {
    throw BadInput(
        "the clocks have gone back, so its row could overwrite one of the hour before; give the column the "
        "type timestamp with time zone");
  }
  // 1 and 1.0 are one key.
  value = whole_if_it_is(std::move(value));
  if (value.kind() == Value::Kind::decimal) value = Value::decimal(Decimal::of(value).json());
  return conformed(std::move(value), column, times);
}

}  // namespace tidemark::sinks
