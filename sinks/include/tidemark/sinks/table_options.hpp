#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/time_reader.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

// What the sinks that write to tables have in common, whatever the database.

namespace tidemark {

enum class WriteMode : std::uint8_t {
  append,   ///< Each element is a new row.
  upsert,   ///< An element takes the place of the row with its key and window, and a retraction deletes that.
  replace,  ///< The job's first commit also deletes all earlier rows.
};

enum class CreateMode : std::uint8_t { if_needed, never };

/// Each database has a type of its own for these.
enum class ColumnType : std::uint8_t {
  boolean,
  integer,  ///< Of 64 bits.
  real,
  number,  ///< Whole or not, and of any size.
  text,
  time,
  json,  ///< Lists and objects.
};

using ColumnTypes = std::map<std::string, ColumnType, std::less<>>;

/// How text and numbers become the values of time columns, and times those of date columns.
struct TableTimes {
  /// As in `TimeOptions`. What does not have it is read as ISO 8601, or as a number since 1970.
  std::string format;

  /// Of text without an offset, and of columns without one, such as dates. By default it is that of the
  /// stream's calendar windows, or else UTC.
  std::optional<std::string> zone;

  /// How the input spells some fields. A column that is none of them may be spelled as any of them.
  std::multimap<std::string, TimeOptions> fields;
};

/// For rows whose key is known only to themselves. If this is the whole `TableOptions::key`, and names their
/// last value, then that is a list of the key's columns, and is not written.
inline constexpr std::string_view key_columns_field = "_key_columns";

struct TableOptions {
  /// By default `upsert` if a key is given or panes outdate each other, and otherwise `append`.
  std::optional<WriteMode> write;
  CreateMode create = CreateMode::if_needed;

  /// The columns that tell the rows of one window apart. By default, those of the key of a `Keyed` element.
  std::vector<std::string> key;

  /// In place of a key: each window has only one row.
  bool row_per_window = false;

  /// For a table that the sink creates. Other columns get the type that their values have.
  ColumnTypes types;

  /// How long to keep trying while the database is locked or away.
  Duration retry_for = std::chrono::minutes{5};

  /// Told of trouble that does not end the run.
  Notify notify;

  TableTimes times;
};

}  // namespace tidemark
