#include "table/database.hpp"

#include <algorithm>

namespace tidemark::sinks {

std::string identifier(std::string_view name) {
  std::string sql = "\"";
  for (const char byte : name) sql.append(byte == '"' ? 2 : 1, byte);
  return sql + '"';
}

std::string folded(std::string_view name) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  });
  return lower;
}

std::string names_sql(std::span<const TableColumn> columns) {
  return joined(columns, ", ", [](const TableColumn& column) { return identifier(column.name); });
}

std::string joined(std::span<const TableColumn> columns, std::string_view separator,
                   const std::function<std::string(const TableColumn&)>& spell) {
  std::string sql;
  for (const TableColumn& column : columns) {
    if (&column != columns.data()) sql += separator;
    sql += spell(column);
  }
  return sql;
}

}  // namespace tidemark::sinks
