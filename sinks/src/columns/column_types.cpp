#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks {

using detail::MaybeType;

MaybeType detail::type_of(const Value& value) {
  using enum Value::Kind;
  switch (value.kind()) {
    case null: break;
    case boolean: return ColumnType::boolean;
    case integer: return ColumnType::integer;
    case real: return ColumnType::real;
    case big_integer:
    case decimal: return ColumnType::number;
    case time: return ColumnType::time;
    case text:
    case cell: return ColumnType::text;
    case list:
    case object: return ColumnType::json;
  }
  return std::nullopt;
}

MaybeType detail::common_type(MaybeType a, MaybeType b) {
  if (!a || !b || a == b) return a ? a : b;
  const auto is_numeric = [](ColumnType type) {
    return type == ColumnType::integer || type == ColumnType::real || type == ColumnType::number;
  };
  return is_numeric(*a) && is_numeric(*b) ? ColumnType::number : ColumnType::text;
}

MaybeType detail::stamp_type(OutputColumn::From from) {
  using enum OutputColumn::From;
  switch (from) {
    case position:
    case members: break;
    case window_start:
    case window_end: return ColumnType::time;
    case timing: return ColumnType::text;
    case pane: return ColumnType::integer;
    case retract: return ColumnType::boolean;
  }
  return std::nullopt;
}

}  // namespace tidemark::sinks
