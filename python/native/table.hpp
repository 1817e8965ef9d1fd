#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tidemark/detail/batch.hpp"
#include "tidemark/io/detail/arrow/c_abi.hpp"
#include "tidemark/io/detail/arrow/value_shape.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/sinks/table_options.hpp"

namespace tidemark::python {

/// Rows that are gathered as columns, and leave as Arrow's batches. Columns get their types as in Parquet.
class Table {
 public:
  using Vector = io::detail::Vector;

  /// Some consecutive rows, which become one batch.
  struct Segment {
    std::vector<Vector> columns;
    std::size_t size = 0;
  };

  /// `types` are for the columns that turn out to have no values.
  explicit Table(std::vector<OutputColumn> columns, ColumnTypes types = {});

  void append(const tidemark::detail::Batch& rows);

  /// Removes the rows that are marked.
  void erase(const std::vector<bool>& is_erased);

  /// Settles the types. Nothing may change afterwards.
  void seal();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool spreads() const { return spreads_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }

  /// The stream and its batches keep the table alive, and share what they can of its memory.
  static void export_stream(std::shared_ptr<const Table> table, ArrowArrayStream& out);

 private:
  class Export;

  Segment& open_segment();
  void append_record(const Value& record, Segment& segment);
  std::size_t place_of(const std::string& name);
  [[nodiscard]] io::detail::arrow::ValueShape shape_of(std::size_t column) const;

  std::vector<OutputColumn> columns_;
  ColumnTypes types_;
  bool spreads_;  ///< Only the rows can tell what columns there are.
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> places_;
  std::vector<Segment> segments_;
  std::size_t size_ = 0;
  std::vector<io::detail::arrow::ValueShape> shapes_;
};

/// What Python has of a sealed table. Its batches may outlive this, and be released on any thread.
struct SharedTable {
  std::shared_ptr<const Table> table;
};

}  // namespace tidemark::python
