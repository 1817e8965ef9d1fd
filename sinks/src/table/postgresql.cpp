#include <fmt/core.h>

#include <array>
#include <map>

#include "table/address.hpp"
#include "table/postgresql_client.hpp"

// A batch of rows is one parameter, in JSON, which the server reads into the types of the table's columns. So
// a statement takes one round trip, and needs no privilege but on its table.

namespace tidemark::sinks {
namespace {

using Rows = std::vector<const Row*>;

/// No text in PostgreSQL holds a NUL, so each becomes the six characters of its escape.
std::string without_nuls(std::string json) {
  constexpr std::string_view nul = R"(\u0000)";
  if (json.find(nul) == std::string::npos) return json;
  std::string spelled;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json.compare(at, nul.size(), nul) == 0) spelled += '\\';
    if (json[at] == '\\') spelled += json[at++];
    spelled += json[at];
  }
  return spelled;
}

/// Objects with the row's number as `n`, and its first `width` values as `c0`, `c1`…
std::string as_json(const Rows& rows, std::size_t width) {
  std::vector<std::string> labels(width);
  for (std::size_t i = 0; i < width; ++i) labels[i] = fmt::format(",\"c{}\":", i);
  std::string json = "[";
  for (std::size_t number = 0; number < rows.size(); ++number) {
    json.append(number == 0 ? "{\"n\":" : ",{\"n\":").append(std::to_string(number));
    for (std::size_t i = 0; i < width; ++i) append_json(json += labels[i], (*rows[number])[i]);
    json += '}';
  }
  return without_nuls(std::move(json += ']'));
}

/// By which parts of their keys are null. A comparison that let null match null could use no index.
std::map<std::vector<bool>, Rows> by_nulls(std::span<const Row> rows, std::size_t key_size) {
  std::vector<bool> nulls(key_size);
  std::map<std::vector<bool>, Rows> groups;
  if (rows.empty()) groups[nulls] = {};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < key_size; ++i) nulls[i] = row[i].is_null();
    groups[nulls].push_back(&row);
  }
  return groups;
}

/// The parts of statements that join the table, `t`, with a batch, `b`.
class Clauses {
 public:
  explicit Clauses(const TargetTable& target) : target_(target) {}

  [[nodiscard]] std::string batch(std::span<const TableColumn> columns) const {
    return fmt::format("WITH b AS (SELECT * FROM json_to_recordset($1) AS r(n integer{}))",
                       joined(columns, "", [this](const TableColumn& column) {
                         return fmt::format(", c{} {}", position(column), column.sql_type);
                       }));
  }

  [[nodiscard]] std::string match(const std::vector<bool>& nulls) const {
    return "true" + joined(target_.key(), "", [&](const TableColumn& column) {
             return " AND t." +
                    (nulls[position(column)] ? identifier(column.name) + " IS NULL" : equation(column));
           });
  }

  [[nodiscard]] std::string assignments() const {
    return joined(target_.rest(), ", ", [this](const TableColumn& column) { return equation(column); });
  }

  [[nodiscard]] std::string insertion(const std::string& table) const {
    return fmt::format(
        "INSERT INTO {} ({}) SELECT {} FROM b", table, names_sql(target_.columns),
        joined(target_.columns, ", ", [this](const TableColumn& column) { return value(column); }));
  }

 private:
  [[nodiscard]] std::size_t position(const TableColumn& column) const {
    return &column - target_.columns.data();
  }
  [[nodiscard]] std::string value(const TableColumn& column) const {
    return fmt::format("b.c{}", position(column));
  }
  [[nodiscard]] std::string equation(const TableColumn& column) const {
    return identifier(column.name) + " = " + value(column);
  }

  const TargetTable& target_;
};

MaybeType nearest_type(std::string_view name, std::string_view category) {
  using enum ColumnType;
  if (name == "int2" || name == "int4" || name == "int8") return integer;
  if (name == "float4" || name == "float8") return real;
  if (name == "json" || name == "jsonb") return json;
  if (name == "numeric") return number;
  if (category == "B") return boolean;
  if (category == "D") return time;
  return category == "S" ? MaybeType{text} : std::nullopt;
}

/// By the function that prints a type, which a domain shares with the type that it is made of.
TimeForm time_form_of(std::string_view printer) {
  if (printer == "date_out") return TimeForm::date;
  if (printer == "timestamp_out") return TimeForm::local;
  if (printer == "time_out") return TimeForm::time_of_day;
  return printer == "timetz_out" ? TimeForm::time_of_day_with_offset : TimeForm::instant;
}

class Postgresql final : public Database {
 public:
  explicit Postgresql(const std::string& uri) : client_(uri) {}

  std::vector<Texts> run(const std::string& sql, const Texts& parameters) override {
    return client_.run(sql, parameters);
  }

  // What a statement reads must include all that was committed while `lock` waited. A commit that the
  // server acknowledged before it was on disk could be lost, when the job has already forgotten its rows.
  // If this machine dies, the server would by default hold the lock against the job's next run for two hours.
  void begin() override {
    run("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '2s'; SET LOCAL TimeZone = 'UTC'; "
        "SET LOCAL jit = off; SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; "
        "SET LOCAL tcp_keepalives_count = 4; "
        "SELECT set_config('synchronous_commit', 'local', true) "
        "WHERE current_setting('synchronous_commit') = 'off'",
        {});
  }

  void lock(const std::string& table) override {
    run("SELECT pg_advisory_xact_lock(hashtext('tidemark'), hashtext($1))", {table});
  }

  std::string table_sql(const std::string& table) const override {
    const std::size_t dot = table.find('.');
    if (dot == std::string::npos) return checked(table);
    return checked(table.substr(0, dot)) + '.' + checked(table.substr(dot + 1));
  }

  std::string beside(const std::string& table, const std::string& name) const override {
    return table.substr(0, table.find('.') + 1) + name;
  }

  std::string type_sql(MaybeType type) const override {
    constexpr std::array names{
        "boolean", "bigint", "double precision", "numeric", "text", "timestamp with time zone", "jsonb"};
    return type ? names.at(static_cast<std::size_t>(*type)) : "character varying";
  }

  void check_name(const std::string& name) const override {
    constexpr std::size_t longest = 63;
    if (name.size() > longest)
      throw InvalidPipeline(fmt::format("PostgreSQL would cut the name {} to {} bytes; choose a shorter one",
                                        excerpt(Value::text(name)), longest));
  }

  std::optional<TableInfo> describe(const std::string& table) override {
    const std::vector<Texts> rows =
        run("SELECT attname, format_type(atttypid, atttypmod), typname, typcategory, "
            "EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum), "
            "obj_description(attrelid, 'pg_class'), typoutput::text, attnotnull "
            "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid "
            "WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            {table_sql(table)});
    if (rows.empty()) return std::nullopt;
    TableInfo info{.is_ours = rows[0][5].starts_with(signature)};
    for (const Texts& row : rows) {
      info.columns.push_back({.name = row[0],
                              .sql_type = row[1],
                              .type = nearest_type(row[2], row[3]),
                              .leads_an_index = row[4] == "t",
                              .refuses_null = row[7] == "t",
                              .time_form = time_form_of(row[6]),
                              .reads_times = true});
    }
    return info;
  }

  void create(const std::string& table, const std::string& columns) override {
    run(fmt::format("CREATE TABLE {0} ({1}); COMMENT ON TABLE {0} IS '{2}'", table_sql(table), columns,
                    signature),
        {});
  }

  void add_index(const std::string& table, const std::string& columns) override {
    run(fmt::format("CREATE INDEX ON {} ({})", table_sql(table), columns), {});
  }

  void widen(const std::string& table, TableColumn& column, ColumnType type) override {
    column.type = type;
    column.sql_type = type_sql(type);
    // Straight from a real, `numeric` would keep only 15 digits.
    run(fmt::format("ALTER TABLE {0} ALTER {1} TYPE {2} USING {1}::text::{2}", table_sql(table),
                    identifier(column.name), column.sql_type),
        {});
  }

  void insert(const TargetTable& target, std::span<const Row> rows) override {
    const Clauses sql(target);
    run(fmt::format("{} {}", sql.batch(target.columns), sql.insertion(table_sql(target.table))),
        {as_json(by_nulls(rows, 0).begin()->second, target.columns.size())});
  }

  void upsert(const TargetTable& target, std::span<const Row> rows) override {
    const Clauses sql(target);
    const std::string table = table_sql(target.table);
    for (const auto& [nulls, group] : by_nulls(rows, target.key_size)) {
      run(fmt::format("{}, updated AS (UPDATE {} t SET {} FROM b WHERE {} RETURNING b.n) "
                      "{} WHERE n NOT IN (SELECT n FROM updated)",
                      sql.batch(target.columns), table, sql.assignments(), sql.match(nulls),
                      sql.insertion(table)),
          {as_json(group, target.columns.size())});
    }
  }

  void erase(const TargetTable& target, std::span<const Row> rows) override {
    const Clauses sql(target);
    for (const auto& [nulls, group] : by_nulls(rows, target.key_size)) {
      run(fmt::format("{} DELETE FROM {} t USING b WHERE {}", sql.batch(target.key()),
                      table_sql(target.table), sql.match(nulls)),
          {as_json(group, target.key_size)});
    }
  }

 private:
  [[nodiscard]] std::string checked(const std::string& name) const {
    check_name(name);
    return identifier(name);
  }

  PostgresqlClient client_;
};

}  // namespace

std::unique_ptr<Database> open_postgresql(const std::string& uri) {
  return std::make_unique<Postgresql>(uri);
}

}  // namespace tidemark::sinks
