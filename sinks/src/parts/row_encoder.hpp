#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "parts/folders.hpp"
#include "parts/part_file.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"

namespace tidemark::sinks {

using detail::EachRow;
using detail::PartColumns;

class TypeConverter;

/// The rows of one batch that go to one folder, as a log keeps them.
struct FolderRows {
  Folder folder;
  bool may_widen = false;  ///< One of them did not fit Parquet's shape.
  std::string_view sizes;  ///< A count for each.
  std::string_view rows;

  /// Takes one from what `RowEncoder::encode` gave.
  [[nodiscard]] static FolderRows take(Decoder& encoded);
};

/// Encodes rows for the log, without what their folders tell: as lines, or as saved rows for Parquet. It
/// learns the columns of CSV, and the shape of Parquet. `encode` may run on several threads beside the rest.
class RowEncoder {
 public:
  /// Throws `InvalidPipeline` if the columns do not suit the options. `output` must outlive this.
  RowEncoder(const std::string& path, const WriteOptions& options, const OutputOptions& output,
             const PartColumns& columns);

  /// Goes on with what an earlier run had learnt, if that had the same columns.
  void open(const StreamTraits& traits, const PartFormat& earlier);

  [[nodiscard]] const Folders& folders() const { return folders_; }
  [[nodiscard]] const PartFormat& format() const { return format_; }

  /// Whether it can `encode`, or must first `learn_columns`.
  [[nodiscard]] bool is_ready() const { return is_ready_; }
  void learn_columns(const EachRow& rows);

  void encode(const EachRow& rows, std::string& encoded) const;

  /// Makes Parquet's shape hold these rows. Returns whether that changed its schema.
  bool widen(std::string_view rows);

  /// Warns of each stated type whose field no record has had.
  void tell_of_unused_types() const;

 private:
  void choose_columns(const PartColumns& given);
  void choose_fields(const PartColumns& given);
  void take_header();
  [[nodiscard]] std::shared_ptr<const ParquetShape> shape() const;

  /// Gives `kept` a value for each of the `columns_`.
  void keep(const Row& row, const Stamp& stamp, TypeConverter& convert, Row& kept) const;
  [[nodiscard]] Value kept_members(const Value& record, TypeConverter& convert) const;
  [[nodiscard]] Value typed(const Value& value, const std::string& column, TypeConverter& convert) const;

  const OutputOptions& output_;
  Folders folders_;
  std::vector<OutputColumn> columns_;
  std::vector<std::string> taken_members_;  // Those whose values name a folder.
  std::string windows_zone_;
  PartFormat format_;
  std::optional<RowFormatter> formatter_;  // None for Parquet, and for lines that are written as they are.
  std::atomic<bool> is_ready_ = true;
  mutable std::atomic<bool> has_told_of_type_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<const ParquetShape> shape_;  // Replaced under the mutex, and never changed.
};

}  // namespace tidemark::sinks
