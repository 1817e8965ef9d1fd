#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "table/address.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::sinks {

using io::detail::is_real_in_full;
using io::detail::is_utf8;
using io::detail::outgrows_real;

namespace {

using Kind = Value::Kind;

[[noreturn]] void fail(sqlite3* handle) {
  using enum DatabaseError::Cause;
  const int code = sqlite3_errcode(handle);
  std::string message = sqlite3_errmsg(handle);
  if (code == SQLITE_CANTOPEN)
    message += "; check that it, or at least its directory, is there and may be written";
  throw DatabaseError(code == SQLITE_BUSY ? locked : refused, message);
}

/// Whether SQLite would store the value as a number that reads differently, as it does with 08123.
bool would_be_altered(const Value& value, const TableColumn& column) {
  if (!column.type || column.type == ColumnType::text) return false;
  if (value.is_number()) return column.is_inferred || column.type != ColumnType::real;
  if (!column.is_inferred) return false;
  const Value number = to_number_or_null(value);
  return !number.is_null() && (number.kind() != Kind::integer || to_string(number) != value.as_text());
}

/// Nothing unless the name of a type says that it is for times. SQLite's functions take those to be in UTC.
std::optional<TimeForm> time_form_named(const std::string& sql_type) {
  const std::string name = folded(sql_type);
  if (name.starts_with("datetime") || name.starts_with("timestamp")) return TimeForm::instant;
  if (name == "date") return TimeForm::date;
  return name == "time" ? std::optional{TimeForm::time_of_day} : std::nullopt;
}

/// By SQLite's rules of affinity.
MaybeType nearest_type(const std::string& sql_type) {
  const auto has = [name = folded(sql_type)](std::string_view part) {
    return name.find(part) != std::string::npos;
  };
  if (time_form_named(sql_type)) return ColumnType::time;
  if (has("int")) return ColumnType::integer;
  if (has("char") || has("clob") || has("text")) return ColumnType::text;
  if (has("bool")) return ColumnType::boolean;
  if (has("blob") || has("any") || sql_type.empty()) return std::nullopt;
  return has("real") || has("floa") || has("doub") ? ColumnType::real : ColumnType::number;
}

class Statement {
 public:
  Statement(sqlite3* handle, const std::string& sql) : handle_(handle) {
    check(sqlite3_prepare_v2(handle, sql.c_str(), -1, &statement_, nullptr));
  }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { sqlite3_finalize(statement_); }

  std::vector<Database::Texts> query(const Database::Texts& parameters) {
    int number = 0;
    for (const std::string& parameter : parameters) bind_text(++number, parameter);
    std::vector<Database::Texts> rows;
    while (step()) {
      Database::Texts& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement_); ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, i));
        row.emplace_back(text == nullptr ? "" : text);
      }
    }
    return rows;
  }

  /// `?1`, `?2`… are the values of `row`. Returns whether any row changed.
  bool change(const TargetTable& target, const Row& row) {
    for (int i = 0; i < sqlite3_bind_parameter_count(statement_); ++i) bind(i + 1, row[i], target.columns[i]);
    step();
    sqlite3_reset(statement_);
    return sqlite3_changes(handle_) > 0;
  }

 private:
  void check(int code) const {
    if (code != SQLITE_OK) fail(handle_);
  }

  bool step() {
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) fail(handle_);
    return code == SQLITE_ROW;
  }

  void bind_text(int number, std::string_view text) {
    check(sqlite3_bind_text64(statement_, number, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
  }

  void bind(int number, const Value& value, const TableColumn& column) {
    switch (value.kind()) {
      case Kind::null: return check(sqlite3_bind_null(statement_, number));
      case Kind::boolean: return check(sqlite3_bind_int(statement_, number, value.as_boolean() ? 1 : 0));
      case Kind::integer:
        if (column.is_inferred && column.type == ColumnType::real && outgrows_real(value)) break;
        check(sqlite3_bind_int64(statement_, number, value.as_integer()));
        return;
      case Kind::decimal:
        // As a blob it would compare wrongly with the reals beside it.
        if (!column.is_inferred || !is_real_in_full(value)) break;
        [[fallthrough]];
      case Kind::real: return check(sqlite3_bind_double(statement_, number, value.as_real()));
      case Kind::time:
      case Kind::list:
      case Kind::object: return bind_text(number, to_string(value));
      case Kind::text:
      case Kind::cell:
      case Kind::big_integer: break;
    }
    const std::string digits = value.is_number() ? to_string(value) : "";
    const std::string_view text = value.is_number() ? digits : value.as_text();
    if ((value.is_number() || is_utf8(value.as_text())) && !would_be_altered(value, column))
      return bind_text(number, text);
    check(sqlite3_bind_blob64(statement_, number, text.data(), text.size(), SQLITE_TRANSIENT));
  }

  sqlite3* handle_;
  sqlite3_stmt* statement_ = nullptr;
};

class Sqlite final : public Database {
 public:
  Sqlite(const std::string& path, bool may_create) {
    // Names such as `:memory:` would not be files.
    const std::string file = path.starts_with('/') ? path : "./" + path;
    sqlite3* opened = nullptr;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (may_create ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
    handle_.reset(opened);
    if (code != SQLITE_OK) fail(opened);
    sqlite3_busy_timeout(opened, 1000);
    run("PRAGMA synchronous = EXTRA", {});
    run("PRAGMA cache_size = -32768", {});
    // With a log, readers and the writer do not wait for each other. An existing database keeps its mode.
    if (run("PRAGMA page_count", {}).at(0).at(0) == "0") run("PRAGMA journal_mode = WAL", {});
  }

  std::vector<Texts> run(const std::string& sql, const Texts& parameters) override {
    return Statement(handle_.get(), sql).query(parameters);
  }

  void begin() override {
    int has_moved = 0;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved != 0)
      throw DatabaseError(DatabaseError::Cause::away, "the file has been removed or replaced");
    run("BEGIN IMMEDIATE", {});
  }

  void lock(const std::string& /*table*/) override {}  // A transaction has the whole file.

  std::string table_sql(const std::string& table) const override { return identifier(table); }
  std::string beside(const std::string& /*table*/, const std::string& name) const override { return name; }
  void check_name(const std::string& /*name*/) const override {}

  std::string type_sql(MaybeType type) const override {
    constexpr std::array names{"BOOLEAN", "INTEGER", "REAL", "NUMERIC", "TEXT", "TEXT", "TEXT"};
    return type ? names.at(static_cast<std::size_t>(*type)) : "";
  }

  std::optional<TableInfo> describe(const std::string& table) override {
    const std::vector<Texts> rows =
        run("SELECT name, type, pk = 1 OR name IN (SELECT i.name FROM pragma_index_list($1) l, "
            "pragma_index_info(l.name) i WHERE i.seqno = 0), [notnull] "
            "FROM pragma_table_info($1) ORDER BY cid",
            {table});
    if (rows.empty()) return std::nullopt;
    TableInfo info;
    for (const Texts& row : rows) {
      info.columns.push_back({.name = row[0],
                              .sql_type = row[1],
                              .type = nearest_type(row[1]),
                              .leads_an_index = row[2] == "1",
                              .refuses_null = row[3] == "1",
                              .time_form = time_form_named(row[1]).value_or(TimeForm::instant)});
    }
    info.is_ours = !run("SELECT 1 FROM sqlite_master WHERE name = $1 COLLATE NOCASE AND instr(sql, $2)",
                        {table, std::string(signature)})
                        .empty();
    return info;
  }

  void create(const std::string& table, const std::string& columns) override {
    run(fmt::format("CREATE TABLE {} ( /* {} */ {})", identifier(table), signature, columns), {});
  }

  void add_index(const std::string& table, const std::string& columns) override {
    // A table that was renamed keeps its index's name.
    std::string name = table + "_key";
    while (!run("SELECT 1 FROM sqlite_master WHERE name = $1 COLLATE NOCASE", {name}).empty()) name += '_';
    run(fmt::format("CREATE INDEX {} ON {} ({})", identifier(name), identifier(table), columns), {});
  }

  // Any column holds any value.
  void widen(const std::string& /*table*/, TableColumn& /*column*/, ColumnType /*type*/) override {}

  void insert(const TargetTable& target, std::span<const Row> rows) override {
    Statement statement(handle_.get(), insertion(target));
    for (const Row& row : rows) statement.change(target, row);
  }

  void upsert(const TargetTable& target, std::span<const Row> rows) override {
    Statement update(handle_.get(), fmt::format("UPDATE {} SET {} WHERE {}", identifier(target.table),
                                                paired(target, target.rest(), "=", ", "), match(target)));
    Statement add(handle_.get(), insertion(target));
    for (const Row& row : rows) {
      if (!update.change(target, row)) add.change(target, row);
    }
  }

  void erase(const TargetTable& target, std::span<const Row> rows) override {
    Statement statement(handle_.get(),
                        fmt::format("DELETE FROM {} WHERE {}", identifier(target.table), match(target)));
    for (const Row& row : rows) statement.change(target, row);
  }

 private:
  struct Close {
    void operator()(sqlite3* handle) const { sqlite3_close(handle); }
  };

  /// Such as `"a" = ?1, "b" = ?2`, for some of the target's own columns.
  static std::string paired(const TargetTable& target, std::span<const TableColumn> columns,
                            std::string_view sign, std::string_view separator) {
    return joined(columns, separator, [&](const TableColumn& column) {
      return fmt::format("{} {} ?{}", identifier(column.name), sign, &column - target.columns.data() + 1);
    });
  }

  static std::string match(const TargetTable& target) {
    return target.key_size == 0 ? "1" : paired(target, target.key(), "IS", " AND ");
  }

  static std::string insertion(const TargetTable& target) {
    return fmt::format("INSERT INTO {} ({}) VALUES ({})", identifier(target.table), names_sql(target.columns),
                       joined(target.columns, ", ", [](const TableColumn&) { return "?"; }));
  }

  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, bool may_create) {
  return std::make_unique<Sqlite>(path, may_create);
}

}  // namespace tidemark::sinks
