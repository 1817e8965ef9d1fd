#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidemark/io/google.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/detail/table_sink.hpp"
#include "tidemark/sinks/table_options.hpp"

// Rows wait in a file, and a load job adds them all at once. Without state that is when the run has
// succeeded. With state it is at each checkpoint that has rows, exactly once. BigQuery allows a table 1,500
// loads a day, so a long run should checkpoint no more than once a minute.

namespace tidemark {

struct BigQueryTable {
  std::string project;  ///< It also runs the load jobs.
  std::string dataset;  ///< It must exist.
  std::string name;
};

[[nodiscard]] inline bool is_bigquery_uri(std::string_view text) { return text.starts_with("bigquery://"); }

/// The table `name` in `bigquery://PROJECT/DATASET`. Throws `InvalidPipeline` if the address is not that.
[[nodiscard]] BigQueryTable parse_bigquery_uri(std::string_view uri, std::string name);

struct BigQueryOptions {
  WriteMode write = WriteMode::append;  ///< A load job cannot `upsert`.
  CreateMode create = CreateMode::if_needed;

  /// For a table that is created or replaced: the text of a JSON schema, as `bq show --schema` prints one.
  std::string schema;

  /// Without a schema, the types of some of its columns. Others get the type that their values have.
  ColumnTypes types;

  GoogleConnection connection;
  TableTimes times;
};

namespace sinks::detail {

[[nodiscard]] std::unique_ptr<TableWriter> bigquery_writer(const BigQueryTable& table,
                                                           const BigQueryOptions& options);

}  // namespace sinks::detail

/// Writes `columns` of each row. Throws `InvalidPipeline` if the options or the key file are wrong. The run
/// throws it if the dataset is missing, or the table cannot hold the stream.
[[nodiscard]] std::unique_ptr<Sink<Row>> row_bigquery(const BigQueryTable& table,
                                                      std::vector<OutputColumn> columns,
                                                      const BigQueryOptions& options = {});

/// A `SinkFactory` for a table with the columns that `columns_of` gives.
struct BigQueryOutput {
  BigQueryTable table;
  BigQueryOptions options;
  std::vector<std::string> names;
  std::vector<std::string> chosen;

  /// As for a `SqlTable`: the names for the key and the value, and the columns to write.
  [[nodiscard]] BigQueryOutput columns(std::vector<std::string> all) const {
    return {table, options, std::move(all), chosen};
  }
  [[nodiscard]] BigQueryOutput only(std::vector<std::string> some) const {
    return {table, options, names, std::move(some)};
  }

  template <class T>
  [[nodiscard]] std::unique_ptr<Sink<T>> make() const {
    return std::make_unique<sinks::detail::TableSink<T>>(
        sinks::detail::bigquery_writer(table, options),
        [*this](const StreamTraits& traits) { return sinks::detail::shape_of<T>(traits, names, chosen); });
  }
};

/// `counts.write(bigquery({"my-project", "books", "words"}, {.write = WriteMode::replace}))`
[[nodiscard]] inline BigQueryOutput bigquery(BigQueryTable table, BigQueryOptions options = {}) {
  return {std::move(table), std::move(options)};
}

}  // namespace tidemark
