#pragma once

#include <string>
#include <vector>

#include "tidemark/io/row_format.hpp"
#include "tidemark/jobs/table.hpp"
#include "tidemark/jobs/topic.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/output_options.hpp"

namespace tidemark::jobs {

/// What to write to a file, a topic or a table.
struct Layout {
  std::vector<Column> columns;
  WriteOptions format;
  std::vector<std::string> key;  ///< The columns that make a message's key, or tell a window's rows apart.
  std::vector<Partition> partitions;
  TopicSpec topic;

  // For a table, and in part for Parquet and topics.
  TableSpec table;
  ColumnTypes types;  ///< Of those columns whose type is known before their values.
  TableTimes times;
  bool row_per_window = false;  ///< The rows are aggregates without a key.
  bool hides_updates = false;   ///< A filter follows accumulating panes, of which a window may have several.
  StreamTraits traits;          ///< So that a job can be checked without a run.
};

}  // namespace tidemark::jobs
