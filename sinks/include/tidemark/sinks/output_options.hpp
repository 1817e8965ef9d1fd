#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidemark/io/stores.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark {

/// One level of `name=value` folders: `{"country"}` for a column, or `{"day", "%Y-%m-%d"}` for the event
/// time.
struct Partition {
  enum class Of : std::uint8_t { event_time, window_start, window_end };

  std::string name;

  /// If the folders follow a time: a strftime pattern, in the zone of `OutputOptions::times`. Once the levels
  /// so far spell a whole year, month, day, hour or minute, a folder gets a `_SUCCESS` file when the
  /// watermark and the lateness have passed it.
  std::string time_format;

  /// The value is that of the column `name`, which the files then leave out. With a `time_format`, that only
  /// says which parts of the time the column tells.
  bool is_column = time_format.empty();

  Of of = Of::event_time;
};

/// What only Parquet, folders and objects need.
struct OutputOptions {
  /// For a folder, from the outermost level. A value that is too long for a folder's name throws `BadInput`.
  std::vector<Partition> partitions;

  /// For a folder: adds to the output of earlier runs, where that would be refused.
  bool append = false;

  /// For Parquet: values are converted to these types. Other columns get the type that their values have.
  ColumnTypes types;
  TableTimes times;

  Stores stores;

  /// Told of trouble that does not end the run, perhaps on several threads at once.
  Notify notify;
};

}  // namespace tidemark
