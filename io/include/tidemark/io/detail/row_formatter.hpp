#pragma once

#include <string>
#include <vector>

#include "tidemark/element.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"

namespace tidemark {

/// Writes rows as lines. Its const members are safe on several threads at once.
class RowFormatter {
 public:
  /// Throws `InvalidPipeline` if two columns have one name, or the separator cannot be one.
  RowFormatter(std::vector<OutputColumn> columns, const WriteOptions& options);

  /// Whether this is CSV with columns that only a row can name. Then `take_columns_from` must come first.
  [[nodiscard]] bool needs_first_row() const;
  void take_columns_from(const Row& first);

  /// What `take_columns_from` found: a list for each column of `members`. None unless it `needs_first_row`.
  [[nodiscard]] std::vector<std::vector<std::string>> member_names() const;

  /// In place of a first row, takes another formatter's `member_names`. Returns false if they do not fit.
  bool take_columns(const std::vector<std::vector<std::string>>& names);

  /// CSV's header line, with the columns known so far. Other formats have none.
  [[nodiscard]] std::string header() const;

  /// Appends one line. Throws `Error` if the row has a member for which CSV has no column.
  void append(std::string& out, const Row& row, const Stamp& stamp) const;

  /// Appends a line for each.
  void append(std::string& out, const Elements<Row>& rows) const;

 private:
  struct Slot : OutputColumn {
    std::string json_name;             ///< `"name":`
    std::vector<std::string> members;  ///< The CSV columns of `From::members`.
  };

  [[nodiscard]] bool has_only_named_columns(std::size_t width) const;
  void append_json_lines(std::string& out, const detail::Batch& rows) const;
  void append_json_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_csv_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_text_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_csv_members(std::string& out, const Slot& slot, const Row& row) const;
  void append_csv_cell(std::string& out, const Value& value) const;
  [[nodiscard]] bool has_column(std::string_view name) const;

  /// The name for a member whose own is a column's. It is no column's, and none of `siblings`.
  [[nodiscard]] std::string other_name(std::string name, const std::vector<std::string>& siblings) const;

  std::vector<Slot> slots_;
  Format format_;
  char separator_;
  bool guard_formulas_;
};

/// The value of a column that comes from the stamp, not from the row.
[[nodiscard]] Value stamp_value(OutputColumn::From from, const Stamp& stamp);

/// `options`, with the format and separator that the path's extension implies where it has none.
[[nodiscard]] WriteOptions options_for_path(std::string_view path, WriteOptions options);

}  // namespace tidemark
