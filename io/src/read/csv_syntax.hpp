#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/layout.hpp"

namespace tidemark::io::detail {

/// RFC 4180 with any separator. A quote is special only at the start of a cell.
struct CsvSyntax {
  enum class Quoting : std::uint8_t {
    full,
    within_line,  ///< A quote is text unless it encloses a whole cell on one line.
    none,
  };

  /// A cell without its outer quotes.
  struct Cell {
    std::string_view text;
    bool has_doubled_quotes = false;
  };

  [[nodiscard]] std::string undouble(std::string_view cell) const;
  [[nodiscard]] Value value_of(const Cell& cell) const {
    return cell.has_doubled_quotes ? Value::cell(undouble(cell.text)) : Value::cell(cell.text);
  }

  /// Whether a row is to be passed over. Its first byte mostly tells.
  [[nodiscard]] bool is_blank(std::string_view row) const {
    return row.empty() || is_comment(row) ||
           ((row.front() <= ' ' || row.front() == quote || row.front() == separator) && has_no_value(row));
  }
  [[nodiscard]] bool is_comment(std::string_view row) const { return comment && row.starts_with(*comment); }
  [[nodiscard]] bool has_no_value(std::string_view row) const;

  /// The first row. One whose quotes are wrong ends with its first line, so it takes no good rows with it.
  [[nodiscard]] Extent find(std::string_view text, bool ended) const;

  /// Replaces `cells` with those of a row. Returns false if its quotes are wrong.
  [[nodiscard]] bool split(std::string_view row, std::vector<Cell>& cells) const;

  char separator = ',';
  char newline = '\n';
  bool spaced = false;  ///< Spaces after a separator belong to it.
  char quote = '"';
  Quoting quoting = Quoting::full;
  std::optional<char> comment;
};

}  // namespace tidemark::io::detail
