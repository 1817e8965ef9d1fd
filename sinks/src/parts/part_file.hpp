#pragma once

#include <boost/describe/class.hpp>

#include <string>
#include <tuple>
#include <vector>

#include "parts/row_log.hpp"
#include "tidemark/io/detail/parquet_writer.hpp"

namespace tidemark::sinks {

using io::detail::ParquetShape;

/// All that it takes to make files of the rows in a log, even after the job has changed.
struct PartFormat {
  using Field = std::tuple<std::string, ParquetShape::Stated, bool>;  ///< As a `ParquetShape::Field`.

  bool is_parquet = false;
  std::string extension;  ///< With that of its compression, unless it is Parquet.

  std::string header;
  std::vector<std::vector<std::string>> member_names;  ///< See `RowFormatter::member_names`.

  std::string compression;
  std::vector<Field> fields;
  std::string saved_shape;  ///< Empty before any row.

  [[nodiscard]] ParquetShape shape() const;

  /// Whether rows that were encoded for one can be in a file of the other.
  [[nodiscard]] bool continues(const PartFormat& earlier) const {
    return extension == earlier.extension && header == earlier.header && fields == earlier.fields;
  }
};
BOOST_DESCRIBE_STRUCT(PartFormat, (),
                      (is_parquet, extension, header, member_names, compression, fields, saved_shape))

/// For Parquet, a log has each row's values end to end.
void save_row(const Row& row, Encoder& out);
void for_each_saved_row(std::string_view bytes, std::size_t width,
                        const std::function<void(const Row&)>& use);

/// Writes a whole part into `file`, which is empty and at `path`.
void write_part(const PartFormat& format, const RowLog& log, const ChunkChain& rows, DiskFile file,
                const fs::path& path);

}  // namespace tidemark::sinks
