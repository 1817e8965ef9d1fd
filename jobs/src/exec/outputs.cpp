#include "exec/outputs.hpp"

#include <algorithm>

#include "refuse.hpp"
#include "spec/addresses.hpp"
#include "tidemark/sinks/bigquery.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"
#include "tidemark/sinks/files.hpp"
#include "tidemark/sinks/tables.hpp"

namespace tidemark::jobs {
namespace {

std::unique_ptr<Sink<Row>> file_sink(const std::string& address, Layout layout, const Stores& stores,
                                     const Notify& notify) {
  OutputOptions output{.partitions = std::move(layout.partitions),
                       .append = layout.table.write == WriteMode::append,
                       .times = std::move(layout.times),
                       .stores = stores,
                       .notify = notify};
  if (is_parquet(address, layout.format)) {
    // What is nested stays so, unless the job asks for JSON.
    std::erase_if(layout.types, [&](const auto& known) {
      return known.second == ColumnType::json ||
             std::ranges::count(layout.columns, known.first, &Column::name) == 0;
    });
    output.types = std::move(layout.table.types);
    output.types.merge(layout.types);
  }
  return row_output_file(address, std::move(layout.columns), layout.format, output);
}

std::unique_ptr<Sink<Row>> sql_sink(const std::string& address, Layout layout, const Notify& notify) {
  const TableSpec& table = layout.table;
  const std::string name = table.name.value_or("");
  if (layout.hides_updates && table.write != WriteMode::append) {
    refuse(
        "the table \"{}\" would keep a row whose later pane is filtered out; use --mode retracting, which "
        "deletes it",
        name);
  }
  if (!table.bigquery_schema.empty()) refuse("--bigquery-schema is for BigQuery; use --column-type");
  TableOptions options{.write = table.write,
                       .create = table.create.value_or(CreateMode::if_needed),
                       .key = std::move(layout.key),
                       .row_per_window = layout.row_per_window,
                       .types = table.types,
                       .notify = notify,
                       .times = std::move(layout.times)};
  options.types.merge(layout.types);
  if (table.retry_for) options.retry_for = *table.retry_for;
  check_sql_table(name, layout.columns, options, layout.traits);
  return row_sql_table(address, name, std::move(layout.columns), options);
}

std::unique_ptr<Sink<Row>> bigquery_sink(const std::string& address, Layout layout,
                                         const GoogleConnection& connection) {
  const TableSpec& table = layout.table;
  BigQueryOptions options{.write = table.write.value_or(WriteMode::append),
                          .create = table.create.value_or(CreateMode::if_needed),
                          .schema = table.bigquery_schema,
                          .types = table.types,
                          .connection = connection,
                          .times = std::move(layout.times)};
  options.types.merge(layout.types);
  options.connection.retry_for = table.retry_for.value_or(connection.retry_for);
  return row_bigquery(parse_bigquery_uri(address, table.name.value_or("")), std::move(layout.columns),
                      options);
}

}  // namespace

std::unique_ptr<Sink<Row>> Outputs::sink(const std::string& address, Layout layout) const {
  if (instead_) return instead_(address, layout);
  if (is_file(address)) return file_sink(address, std::move(layout), stores_, notify_);
  if (is_database_uri(address)) return sql_sink(address, std::move(layout), notify_);
  if (is_bigquery_uri(address)) return bigquery_sink(address, std::move(layout), bigquery_);
  return topics_.sink(address, std::move(layout));
}

}  // namespace tidemark::jobs
