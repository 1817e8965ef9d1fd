#include "table/schema.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "table/conform.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::sinks {

using detail::common_type;

namespace {

/// The one that is spelled exactly so, or else in another case.
template <class Columns>
auto find_named(Columns& columns, const std::string& name) {
  const auto exact = std::ranges::find_if(columns, [&](const auto& column) { return column.name == name; });
  if (exact != columns.end()) return exact;
  return std::ranges::find_if(
      columns, [lower = folded(name)](const auto& column) { return folded(column.name) == lower; });
}

template <class Columns>
std::string suggestion(const std::string& name, const Columns& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), [](const auto& column) { return column.name; });
  return suggest_name(name, names);
}

class Fitter {
 public:
  Fitter(Database& database, const TablePlan& plan, const std::vector<SeenColumn>& seen)
      : database_(database), plan_(plan), seen_(seen), fit_{.target = {.table = plan.table}} {}

  std::optional<TableMapping> fit() {
    if (!look()) {
      if (!plan_.creates) refuse("does not exist; create it, or let it be created if needed");
      if (seen_.empty()) return std::nullopt;
      create();
    }
    for (const SeenColumn& column : seen_) provide(column);
    for (const std::string& name : plan_.key) take_key(name);
    fit_.target.key_size = fit_.places.size();
    for (std::size_t place = 0; place < seen_.size(); ++place) {
      const auto column = find_named(table_.columns, seen_[place].name);
      if (column != table_.columns.end() && std::ranges::count(fit_.places, place) == 0) take(*column, place);
    }
    if (fit_.target.columns.empty()) return std::nullopt;
    provide_index();
    return std::move(fit_);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw InvalidPipeline(fmt::format("the table \"{}\" {}", plan_.table, why));
  }

  bool look() {
    std::optional<TableInfo> found = database_.describe(plan_.table);
    if (found) table_ = std::move(*found);
    return found.has_value();
  }

  [[nodiscard]] bool may_alter() const { return table_.is_ours && plan_.creates; }
  [[nodiscard]] bool is_member(const std::string& name) const {
    return std::ranges::count(plan_.columns, name) == 0;
  }

  [[nodiscard]] std::string definition(const SeenColumn& column) const {
    if (column.name.find('\0') != std::string::npos)
      refuse("cannot have a NUL in the name of a column; rename the field");
    database_.check_name(column.name);
    const auto given = plan_.types.find(column.name);
    return identifier(column.name) + ' ' +
           database_.type_sql(given == plan_.types.end() ? column.type : given->second);
  }

  void create() {
    std::string columns;
    for (const SeenColumn& column : seen_) columns += (columns.empty() ? "" : ", ") + definition(column);
    database_.create(plan_.table, columns);
    fit_.is_new = look();
  }

  void provide(const SeenColumn& wanted) {
    const auto column = find_named(table_.columns, wanted.name);
    if (column != table_.columns.end()) return widen(*column, wanted);
    if (std::ranges::count(plan_.optional, wanted.name) > 0) return;
    if (!may_alter()) {
      refuse(fmt::format("has no column {}, and {}; add it, or leave it out of the output; {}",
                         excerpt(Value::text(wanted.name)),
                         table_.is_ours ? "this output may create nothing"
                                        : "only a table that Tidemark has made is altered",
                         suggestion(wanted.name, table_.columns)));
    }
    database_.run(fmt::format("ALTER TABLE {} ADD {}", database_.table_sql(plan_.table), definition(wanted)),
                  {});
    look();
  }

  /// A type that no sink gives is somebody's choice.
  [[nodiscard]] bool is_inferred(const TableColumn& column) const {
    return table_.is_ours && !plan_.types.contains(column.name) &&
           (is_untyped(column) || column.sql_type == database_.type_sql(column.type));
  }

  [[nodiscard]] bool is_untyped(const TableColumn& column) const {
    return column.sql_type == database_.type_sql(std::nullopt);
  }

  void widen(TableColumn& column, const SeenColumn& wanted) {
    if (!may_alter()) return;
    if (!is_inferred(column)) return admit_fractions(column, wanted);
    const MaybeType held = is_untyped(column) ? std::nullopt : column.type;
    const MaybeType needed = common_type(held, wanted.type);
    const bool still_fits = held == ColumnType::real && needed == ColumnType::number && !wanted.outgrows_real;
    if (needed && needed != held && !still_fits) database_.widen(plan_.table, column, *needed);
  }

  /// For a column that was made for whole numbers, such as a count, and whose name a mean has since taken.
  void admit_fractions(TableColumn& column, const SeenColumn& wanted) {
    const auto given = plan_.types.find(wanted.name);
    const bool has_fractions = given != plan_.types.end() && given->second == ColumnType::real;
    if (has_fractions && column.sql_type == database_.type_sql(ColumnType::integer))
      database_.widen(plan_.table, column, ColumnType::number);
  }

  void take(TableColumn column, std::optional<std::size_t> place) {
    column.is_inferred = is_inferred(column);
    column.source = place ? seen_[*place].name : column.name;
    // SQLite keeps times as text, so only the plan can tell them from other text.
    const auto given = plan_.types.find(column.source);
    if (given != plan_.types.end() && given->second == ColumnType::time &&
        column.sql_type == database_.type_sql(ColumnType::time)) {
      column.type = ColumnType::time;
      column.is_inferred = false;
    }
    fit_.target.columns.push_back(std::move(column));
    fit_.places.push_back(place);
  }

  void take_key(const std::string& name) {
    const auto column = find_named(table_.columns, name);
    const auto source = find_named(seen_, name);
    if (column != table_.columns.end())
      return take(*column,
                  source == seen_.end() ? std::nullopt : std::optional<std::size_t>{source - seen_.begin()});
    // Every row would have the same key. Before the first record, nothing is known of members.
    if (std::ranges::any_of(seen_, [this](const SeenColumn& each) { return is_member(each.name); }))
      refuse(fmt::format("has the key \"{}\", which no record has; {}", name, suggestion(name, seen_)));
  }

  void provide_index() {
    const std::span<const TableColumn> key = fit_.target.key();
    if (key.size() < plan_.key.size() || key.empty() ||
        std::ranges::any_of(key, &TableColumn::leads_an_index))
      return;
    fit_.lacks_index = !may_alter();
    if (may_alter()) database_.add_index(plan_.table, names_sql(key));
  }

  Database& database_;
  const TablePlan& plan_;
  const std::vector<SeenColumn>& seen_;
  TableInfo table_;
  TableMapping fit_;
};

}  // namespace

Row TableMapping::arrange(Row row, const ColumnTimes& times) const {
  Row arranged;
  arranged.reserve(places.size());
  for (const std::optional<std::size_t>& place : places) {
    const std::size_t i = arranged.size();
    const TableColumn& column = target.columns[i];
    Value value = place ? std::move(row[*place]) : Value{};
    const Value shown = column.type == ColumnType::time ? value : Value{};
    try {
      arranged.push_back((i < target.key_size ? conformed_key : conformed)(std::move(value), column, times));
    } catch (const BadInput& error) {
      throw Error(fmt::format(R"(cannot write {} to the column "{}" of the table "{}": {})", excerpt(shown),
                              column.name, target.table, error.what()));
    }
  }
  return arranged;
}

std::vector<TableColumn> retired_columns(Database& database, const TablePlan& plan,
                                         const TablePlan& earlier) {
  const bool updates_in_place = plan.upserts && !plan.has_members();
  const std::optional<TableInfo> table = updates_in_place ? database.describe(plan.table) : std::nullopt;
  if (!table) return {};
  std::vector<TableColumn> retired;
  for (const std::string& name : earlier.columns) {
    const bool is_written = std::ranges::count(plan.columns, folded(name), folded) > 0;
    const auto column = find_named(table->columns, name);
    if (!is_written && column != table->columns.end()) retired.push_back(*column);
  }
  return retired;
}

std::optional<TableMapping> map_table(Database& database, const TablePlan& plan,
                                      const std::vector<SeenColumn>& seen) {
  return Fitter(database, plan, seen).fit();
}

}  // namespace tidemark::sinks
