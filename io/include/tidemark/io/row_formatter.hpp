#pragma once

#include <string>
#include <vector>

#include "tidemark/element.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark {

/// Writes rows as lines. Its const members are safe on several threads at once.
class RowFormatter {
 public:
  /// Throws `InvalidPipeline` if two columns have one name, or the separator cannot be one.
  RowFormatter(std::vector<Column> columns, const WriteOptions& options);

  /// Whether this is CSV with columns that only a row can name. Then `take_columns_from` must come first.
  [[nodiscard]] bool needs_first_row() const;
  void take_columns_from(const Row& first);

  /// CSV's header line, with the columns known so far. Other formats have none.
  [[nodiscard]] std::string header() const;

  /// Appends one line. Throws `Error` if the row has a member for which CSV has no column.
  void append(std::string& out, const Row& row, const Stamp& stamp) const;

 private:
  struct Slot : Column {
    std::string json_name;             ///< `"name":`
    std::vector<std::string> members;  ///< The CSV columns of `From::members`.
  };

  void append_json_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_csv_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_text_line(std::string& out, const Row& row, const Stamp& stamp) const;
  void append_csv_members(std::string& out, const Slot& slot, const Row& row) const;
  void append_csv_cell(std::string& out, const Value& value) const;
  [[nodiscard]] bool is_hidden(const Member& member) const;

  std::vector<Slot> slots_;
  Format format_;
  char separator_;
  bool guard_formulas_;
};

/// The value of a column that comes from the stamp, not from the row.
[[nodiscard]] Value stamp_value(Column::From from, const Stamp& stamp);

/// `options`, with the format and separator that the path's extension implies where it has none.
[[nodiscard]] WriteOptions options_for_path(std::string_view path, WriteOptions options);

}  // namespace tidemark
