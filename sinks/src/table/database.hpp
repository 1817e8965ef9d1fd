#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "columns/column_times.hpp"
#include "tidemark/error.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks {

using detail::MaybeType;

/// What a database said, without a place.
class DatabaseError : public Error {
 public:
  enum class Cause : std::uint8_t { refused, locked, away };

  DatabaseError(Cause cause, const std::string& message) : Error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

struct TableColumn {
  std::string name;
  std::string sql_type;
  MaybeType type;  ///< The nearest to `sql_type`, if any is near.
  bool leads_an_index = false;
  bool refuses_null = false;
  bool is_inferred = false;  ///< Nobody chose its type, so no value may be bent to fit it.
  TimeForm time_form = TimeForm::instant;
  bool reads_times = false;  ///< The database makes a time of whatever text it gets, by guessing if it must.
  std::string source;        ///< Its name in the output, which may be in another case.
};

struct TableInfo {
  std::vector<TableColumn> columns;
  bool is_ours = false;  ///< A sink made it, and so may add to it.
};

/// Where the values of rows go. The first `key_size` of them identify a row.
struct TargetTable {
  std::string table;
  std::vector<TableColumn> columns;
  std::size_t key_size = 0;

  [[nodiscard]] std::span<const TableColumn> key() const { return std::span(columns).first(key_size); }

  /// The columns that an update sets. There is always one.
  [[nodiscard]] std::span<const TableColumn> rest() const {
    return std::span(columns).subspan(key_size < columns.size() ? key_size : 0);
  }
};

/// One connection, for one thread at a time, and all that differs between dialects of SQL. Its members throw
/// `DatabaseError`. Its end rolls back an open transaction.
class Database {
 public:
  using Texts = std::vector<std::string>;

  /// Marks the tables that `create` makes.
  static constexpr std::string_view signature = "Made by Tidemark";

  virtual ~Database() = default;

  /// Runs one statement, in which `$1`, `$2`… stand for the parameters, and first appear in that order.
  virtual std::vector<Texts> run(const std::string& sql, const Texts& parameters) = 0;

  virtual void begin() = 0;

  /// Until the transaction ends, other sinks wait for this name.
  virtual void lock(const std::string& table) = 0;

  /// A table's name as SQL.
  [[nodiscard]] virtual std::string table_sql(const std::string& table) const = 0;

  /// The full name of another table in the same schema.
  [[nodiscard]] virtual std::string beside(const std::string& table, const std::string& name) const = 0;

  /// Without a type: that of a column which has had only nulls.
  [[nodiscard]] virtual std::string type_sql(MaybeType type) const = 0;

  /// Throws `InvalidPipeline` if the database would change or refuse the name of a table or a column.
  virtual void check_name(const std::string& name) const = 0;

  [[nodiscard]] virtual std::optional<TableInfo> describe(const std::string& table) = 0;

  // `columns` is a list in SQL.
  virtual void create(const std::string& table, const std::string& columns) = 0;
  virtual void add_index(const std::string& table, const std::string& columns) = 0;

  /// Lets a column hold the values of a wider type.
  virtual void widen(const std::string& table, TableColumn& column, ColumnType type) = 0;

  // In the last two, no rows share a key, and null matches null.
  virtual void insert(const TargetTable& target, std::span<const Row> rows) = 0;
  virtual void upsert(const TargetTable& target, std::span<const Row> rows) = 0;
  virtual void erase(const TargetTable& target, std::span<const Row> rows) = 0;
};

/// A name as SQL.
[[nodiscard]] std::string identifier(std::string_view name);

/// The same for names that differ only in the case of ASCII letters, which many databases cannot tell apart.
[[nodiscard]] std::string folded(std::string_view name);

/// `"a", "b"`
[[nodiscard]] std::string names_sql(std::span<const TableColumn> columns);

/// What `spell` makes of each column, with `separator` between.
[[nodiscard]] std::string joined(std::span<const TableColumn> columns, std::string_view separator,
                                 const std::function<std::string(const TableColumn&)>& spell);

}  // namespace tidemark::sinks
