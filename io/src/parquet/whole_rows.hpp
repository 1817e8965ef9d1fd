#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "parquet/input_file.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::io::detail::parquet {

/// A row with all its columns, as a recording keeps it.
struct WholeRow {
  /// Throws `BadInput` if the bytes are not from `save`.
  [[nodiscard]] static WholeRow from_saved(std::string_view bytes);
  [[nodiscard]] std::string save() const;

  Value record;
  std::vector<Member>
      faults;  ///< The paths of the fields that are null because they cannot be read, and why.
};

/// Reads the columns that a job does not use, once a row is wanted whole. It is quick for rows that are asked
/// for roughly in order. Safe on several threads.
class WholeRows {
 public:
  /// All three must outlive it.
  WholeRows(const InputFile& file, const arrow::DataType& type, const Zone& zone)
      : file_(file), type_(type), zone_(zone) {}

  [[nodiscard]] WholeRow at(std::int64_t row);

 private:
  std::shared_ptr<const RowBatch> batch_with(std::int64_t row);

  const InputFile& file_;
  const arrow::DataType& type_;
  const Zone& zone_;
  std::mutex mutex_;
  std::unique_ptr<GroupRangeReader> reader_;
  std::deque<std::shared_ptr<const RowBatch>> recent_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace tidemark::io::detail::parquet
