#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/io/format.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

/// A column of output, and where its values come from.
struct OutputColumn {
  enum class From : std::uint8_t {
    position,  ///< The row's value at `position`.
    /// A column for each member of the object at `position`, such as a `Field::whole_record`. One that has
    /// another column's name gets `input_` before it. `name` is unused. CSV takes these from the first row.
    members,
    window_start,  ///< Null in the global window.
    window_end,    ///< Null in the global window.
    timing,
    pane,
    retract,
  };

  std::string name;
  From from = From::position;
  std::size_t position = 0;
};

/// When output goes on in a new file. With either limit, `out.csv` stands for `out-000001.csv`,
/// `out-000002.csv` and so on, each with a header of its own. Standard output and pipes cannot roll.
struct Rolling {
  /// A file ends with the line that brings it to this many bytes, counted before compression.
  std::optional<std::uint64_t> size;

  /// A file holds what was written within one such period of the system's clock, counted from 1970.
  std::optional<Duration> every;
};

/// How to write rows as bytes.
struct WriteOptions {
  /// By default by the file's extension, else JSON Lines.
  std::optional<Format> format;

  /// Between CSV cells. By default a tab for `.tsv`, else a comma.
  std::optional<char> separator;

  /// In CSV, puts `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = true;

  Rolling roll;

  /// For Parquet: `snappy` (the default), `zstd`, `gzip`, `lz4`, `brotli` or `none`. For the parts of a
  /// folder in another format: `gzip`, `zstd` or `none` (the default). Other files go by their extension.
  std::string compression;
};

}  // namespace tidemark
