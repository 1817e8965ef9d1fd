#pragma once

#include <arrow/type_fwd.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tidemark::io::detail::parquet {

/// Reads a column of text that is in no struct or list. Arrow's general reader appends such values to a
/// builder one at a time, which costs more than all else in reading a typical file.
class TextColumn {
 public:
  [[nodiscard]] static bool suits(const ::parquet::SchemaDescriptor& schema, int leaf);

  /// The file must outlive it.
  TextColumn(::parquet::ParquetFileReader& file, std::span<const int> groups, int leaf)
      : file_(&file), groups_(groups.rbegin(), groups.rend()), leaf_(leaf) {}

  /// Throws if there are fewer.
  [[nodiscard]] std::shared_ptr<::arrow::Array> next(std::int64_t rows);

 private:
  /// Fills `values_` for some of the next rows, with an empty one for each null, and returns how many.
  std::int64_t read_some(std::int64_t most, std::uint8_t* validity, std::int64_t first_row,
                         std::int64_t& nulls);

  ::parquet::ParquetFileReader* file_;
  std::vector<int> groups_;  // Those to come, the next one last.
  int leaf_;
  std::shared_ptr<::parquet::ByteArrayReader> chunk_;
  std::int64_t left_in_chunk_ = 0;
  std::int64_t usual_size_ = 0;  // Of a batch's text.
  std::array<std::int16_t, 1024> levels_{};
  std::array<::parquet::ByteArray, 1024> values_;  // They point into the page or the dictionary.
};

}  // namespace tidemark::io::detail::parquet
