#include "records.hpp"

#include <algorithm>

#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"

namespace tidemark::python {
namespace {

/// A member that has a column's name gets `input_` before it.
void add_members(const Value& object, std::span<const OutputColumn> columns, std::vector<Member>& members) {
  if (object.kind() != Value::Kind::object) return;
  const auto is_column = [&](const std::string& name) {
    return std::ranges::any_of(columns, [&](const OutputColumn& column) {
      return column.from != OutputColumn::From::members && column.name == name;
    });
  };
  const auto is_sibling = [&](const std::string& name) {
    return std::ranges::count(object.as_object(), name, &Member::name) > 0;
  };
  for (const Member& member : object.as_object()) {
    std::string& name = members.emplace_back(member).name;
    for (bool is_own = true; is_column(name) || (!is_own && is_sibling(name)); is_own = false)
      io::detail::add_input_prefix(name);
  }
}

Value record_of(const Row& row, const Stamp& stamp, std::span<const OutputColumn> columns) {
  std::vector<Member> members;
  members.reserve(columns.size());
  for (const OutputColumn& column : columns) {
    if (column.from == OutputColumn::From::members) {
      add_members(row[column.position], columns, members);
    } else {
      const bool is_in_row = column.from == OutputColumn::From::position;
      members.push_back({column.name, is_in_row ? row[column.position] : stamp_value(column.from, stamp)});
    }
  }
  return Value::object(std::move(members));
}

}  // namespace

std::vector<Value> records_of(const tidemark::detail::Batch& rows, std::span<const OutputColumn> columns) {
  std::vector<Value> records;
  records.reserve(rows.size());
  tidemark::detail::values_of<Row>(rows.values()).for_each(rows.selection(), [&](const Row& row) {
    records.push_back(record_of(row, rows.stamp(records.size()), columns));
  });
  return records;
}

}  // namespace tidemark::python
