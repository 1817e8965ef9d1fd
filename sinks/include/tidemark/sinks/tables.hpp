#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/sinks/detail/table_sink.hpp"
#include "tidemark/sinks/table_options.hpp"

// A database is `sqlite://FILE`, or `postgresql://…` as libpq reads it. No message shows its password.
//
// Without state, a run that ends commits once, when it has succeeded, and an endless one commits as it goes.
// With state and `Delivery::exactly_once`, rows wait in memory for the next checkpoint, which stores them.
// They are then committed together with a count in the table `tidemark_commits`, so a restart knows what is
// missing.

namespace tidemark {

/// Writes `columns` of each row to a table. A wrong address throws `InvalidPipeline` here. So, when the run
/// starts, do a table that does not fit and options that would leave it wrong. The run throws `Error` if the
/// database cannot be reached at its start, stays away, or refuses a row.
[[nodiscard]] std::unique_ptr<Sink<Row>> row_sql_table(const std::string& database, const std::string& table,
                                                       std::vector<OutputColumn> columns,
                                                       const TableOptions& options = {});

/// A `SinkFactory` for a table with the columns that `columns_of` gives, in the types of their members.
struct SqlTable {
  std::string database;
  std::string table;
  TableOptions options;
  std::vector<std::string> names;
  std::vector<std::string> chosen;

  /// Names the columns of the key and the value, in order.
  [[nodiscard]] SqlTable columns(std::vector<std::string> all) const {
    return {database, table, options, std::move(all), chosen};
  }

  /// Writes just these columns, in this order.
  [[nodiscard]] SqlTable only(std::vector<std::string> some) const {
    return {database, table, options, names, std::move(some)};
  }

  template <class T>
  [[nodiscard]] std::unique_ptr<Sink<T>> make() const {
    return std::make_unique<sinks::detail::TableSink<T>>(
        sinks::detail::table_writer(database, table, options),
        [names = names, chosen = chosen](const StreamTraits& traits) {
          return sinks::detail::shape_of<T>(traits, names, chosen);
        });
  }
};

/// As `row_sql_table`, for any stream:
///
///     sessions.write(sql_table("sqlite://clicks.db", "sessions").columns({"user", "clicks"}))
[[nodiscard]] inline SqlTable sql_table(std::string database, std::string table, TableOptions options = {}) {
  return {std::move(database), std::move(table), std::move(options)};
}

}  // namespace tidemark
