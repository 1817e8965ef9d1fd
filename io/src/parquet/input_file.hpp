#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "parquet/module/reader.hpp"
#include "tidemark/io/detail/arrow/data_type.hpp"
#include "tidemark/io/detail/file_system.hpp"

namespace tidemark::io::detail::parquet {

/// Consecutive rows, which are numbered from 0 in their file.
struct RowBatch {
  [[nodiscard]] std::int64_t end() const { return first + array.length; }

  arrow::Owned<ArrowArray> array;
  std::int64_t first = 0;
  std::size_t bytes = 0;
};

/// Consecutive row groups, which one thread reads.
struct GroupRange {
  std::vector<int> groups;
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// A Parquet file whose footer has been read. Safe on several threads. What fails throws an `Error` that
/// names it.
class InputFile {
 public:
  InputFile(std::string name, std::shared_ptr<RandomAccess> bytes, const std::stop_token& cancel);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_remote() const { return bytes_->is_remote(); }
  [[nodiscard]] std::int64_t rows() const { return starts_.back(); }
  [[nodiscard]] std::vector<int> all_leaves() const;
  [[nodiscard]] arrow::DataType type_of(const std::vector<int>& leaves) const;

  /// From the group that has this row. Small groups are taken together.
  [[nodiscard]] GroupRange range_at(std::int64_t row) const;

 private:
  friend class GroupRangeReader;
  class Access;

  std::string name_;
  std::shared_ptr<RandomAccess> bytes_;
  std::unique_ptr<Footer> footer_;
  std::vector<std::int64_t> starts_{0};  // The first row of each group, and then the end.
};

/// Reads some leaves of a range, a batch at a time. The file must outlive it.
class GroupRangeReader {
 public:
  /// The constructor reads nothing yet.
  GroupRangeReader(const InputFile& file, GroupRange range, std::vector<int> leaves, std::stop_token cancel);
  ~GroupRangeReader();

  [[nodiscard]] std::int64_t next_row() const { return next_row_; }
  [[nodiscard]] std::int64_t end() const { return range_.end; }
  [[nodiscard]] bool has_ended() const { return next_row_ == range_.end; }

  /// The bytes of a row before compression, on average.
  [[nodiscard]] std::int64_t row_size() const { return encoded_size_ / (range_.end - range_.first) + 1; }

  /// A guess at the memory that it holds while it reads, apart from its batches.
  [[nodiscard]] std::size_t footprint() const;

  /// Fewer rows if they are wide. It must not have ended.
  [[nodiscard]] std::shared_ptr<const RowBatch> next(std::int64_t most_rows);

 private:
  [[nodiscard]] std::int64_t buffer_size() const;

  const InputFile& file_;
  GroupRange range_;
  std::vector<int> leaves_;
  std::unique_ptr<InputFile::Access> access_;
  std::unique_ptr<BatchReader> batches_;
  std::int64_t next_row_;
  std::int64_t encoded_size_ = 0;
  std::int64_t rows_that_fit_;
};

}  // namespace tidemark::io::detail::parquet
