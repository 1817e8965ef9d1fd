#include "bind/relation.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "errors/refuse.hpp"
#include "functions/kernel.hpp"
#include "functions/members.hpp"
#include "functions/nested.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"

namespace tidemark::jobs {
namespace {

using From = OutputColumn::From;

const TypedColumn* find_column(const std::vector<TypedColumn>& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, &OutputColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

const TypedColumn* find_holder(const std::vector<TypedColumn>& columns, const std::string& path) {
  const auto found =
      std::ranges::find_if(columns, [&](const OutputColumn& each) { return is_inside(path, each.name); });
  return found == columns.end() ? nullptr : &*found;
}

template <class Read>
Expression stamp_reader(Read read) {
  return {Type::any, [read](const Frame& frame) {
            return Operand::computed([&](Vector& out) {
              for (std::size_t row = 0; row < frame.size(); ++row) push(out, read(frame.stamp(row)));
            });
          }};
}

Expression whole_row(const std::vector<TypedColumn>& columns) {
  if (columns.size() == 1 && columns[0].from == From::members) return reader_of(columns[0]);
  std::vector<ObjectPart> parts;
  parts.reserve(columns.size());
  for (const TypedColumn& column : columns)
    parts.push_back({column.name, reader_of(column), column.from == From::members});
  return object_of(std::move(parts));
}

}  // namespace

Expression reader_of(const TypedColumn& column) {
  if (column.from == From::position || column.from == From::members)
    return Expression::column(column.position, column.name, column.type);
  return stamp_reader([from = column.from](const Stamp& stamp) { return stamp_value(from, stamp); });
}

Expression event_time_reader() {
  return stamp_reader([](const Stamp& stamp) { return stamp.time; });
}

Relation Relation::unknown() { return {.own = {{{.from = From::members}}}, .is_packed = true}; }

Presence Relation::presence(const std::string& field) const {
  if (find_column(own, field) != nullptr) return Presence::present;
  if (records != nullptr) return records->presence(field);
  return is_packed || find_holder(own, field) != nullptr ? Presence::unknown : Presence::absent;
}

std::optional<std::vector<std::string>> Relation::names() const {
  auto others = records != nullptr ? records->names() : std::vector<std::string>{};
  if (is_packed || !others) return std::nullopt;
  std::erase_if(*others, [&](const std::string& field) { return find_column(own, field) != nullptr; });
  std::vector<std::string> all(own.size());
  std::ranges::transform(own, all.begin(), &OutputColumn::name);
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(records_at), others->begin(), others->end());
  return all;
}

std::optional<From> Relation::stamp_of(const std::string& field) const {
  const OutputColumn* column = find_column(own, field);
  if (column == nullptr) return records != nullptr && !is_packed ? records->stamp_of(field) : std::nullopt;
  return column->from == From::position ? std::nullopt : std::optional{column->from};
}

Expression Relation::reader(const std::string& field) const {
  if (field == Field::whole_record) return whole_row(columns());
  if (const TypedColumn* column = find_column(own, field)) return reader_of(*column);
  if (field == time_field && presence(field) != Presence::present) {
    if (!properties.timed) refuse_untimed();
    if (properties.is_table)
      refuse("the rows of the table {} no longer have their _time; select it too", name);
    return event_time_reader();
  }
  if (is_packed) return member_of(Expression::column(0, {}), field);
  if (records != nullptr) return reader_of(records->column(field));
  if (const TypedColumn* holder = find_holder(own, field))
    return member_of(reader_of(*holder), field.substr(holder->name.size() + 1));
  refuse("{} has no column \"{}\"; {}", name, field,
         suggest_name(field, names().value_or(std::vector<std::string>{})));
}

Expression Relation::lenient_reader(const std::string& field) const {
  if (field == time_field) return reader(field);
  if (names() && presence(field) == Presence::absent) return {};
  return field.starts_with('_') ? reader(field) : member_of(whole_row(columns()), field);
}

std::vector<TypedColumn> Relation::columns() const {
  if (records == nullptr || is_packed) return own;
  std::vector<TypedColumn> others = records->columns();
  std::erase_if(others, [&](const OutputColumn& column) { return find_column(own, column.name) != nullptr; });
  std::vector<TypedColumn> all = own;
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(records_at), others.begin(), others.end());
  return all;
}

}  // namespace tidemark::jobs
