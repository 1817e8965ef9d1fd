#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/io/format.hpp"

namespace tidemark {

/// A column of output, and where its values come from.
struct Column {
  enum class From : std::uint8_t {
    position,  ///< The row's value at `position`.
    /// A column for each member of the object at `position`, such as a `Field::whole_record`, except members
    /// that another column's name hides. `name` is unused. CSV takes these columns from the first row.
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

/// How to write rows as bytes.
struct WriteOptions {
  /// By default by the file's extension, else JSON Lines.
  std::optional<Format> format;

  /// Between CSV cells. By default a tab for `.tsv`, else a comma.
  std::optional<char> separator;

  /// In CSV, puts `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = true;
};

}  // namespace tidemark
