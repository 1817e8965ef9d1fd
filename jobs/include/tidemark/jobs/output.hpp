#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tidemark/io/output_schema.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/jobs/option.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/header_column.hpp"
#include "tidemark/sinks/output_options.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::jobs {

struct SchemaFile {
  OutputSchema::Format format = OutputSchema::Format::avro;
  std::string text;
};

/// The settings of an output that is a Kafka topic.
struct TopicSpec {
  /// The schema of the messages' keys, or of their values.
  struct Schema {
    std::optional<OutputSchema::Format> format;
    std::optional<SchemaFile> file;
    std::string message;

    [[nodiscard]] bool is_used() const { return format || file; }
  };

  Schema values;
  Schema keys;
  std::string registry;  ///< It may hold a password.
  std::string subject;
  std::vector<HeaderColumn> headers;
  bool tombstones = false;

  [[nodiscard]] bool has_schema() const { return values.is_used() || keys.is_used(); }
};

/// All but `--output-format`, which files have too.
[[nodiscard]] Options options(TopicSpec& spec);

/// `avro` or `protobuf`, and else nothing.
[[nodiscard]] std::optional<OutputSchema::Format> schema_format_named(std::string_view name);

/// The settings of an output that is a database's table.
struct TableSpec {
  std::optional<std::string> name;
  std::optional<WriteMode> write;
  std::optional<CreateMode> create;
  ColumnTypes types;
  std::optional<Duration> retry_for;
  std::string bigquery_schema;  ///< The text of the file.

  [[nodiscard]] bool empty() const {
    return !name && !write && !create && types.empty() && !retry_for && bigquery_schema.empty();
  }
};

[[nodiscard]] Options options(TableSpec& spec);

/// What to write to a file, a topic or a table.
struct OutputLayout {
  std::vector<OutputColumn> columns;
  WriteOptions format;
  std::vector<std::string> key;  ///< The columns that make a message's key, or tell a window's rows apart.
  std::vector<Partition> partitions;
  TopicSpec topic;

  // For a table, and in part for Parquet and topics.
  TableSpec table;
  ColumnTypes types;  ///< The columns' types, where they are known before their values.
  TableTimes times;
  bool row_per_window = false;  ///< The rows are aggregates without a key.
  bool hides_updates = false;   ///< A filter follows accumulating panes, of which a window may have several.
  StreamTraits traits;          ///< So that a job can be checked without a run.
};

}  // namespace tidemark::jobs
