#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/bytes.hpp"
#include "tidemark/io/value.hpp"

// Writing Parquet. A file's schema comes before its first row, and rows have none of their own. So a caller
// first widens a shape with every row of a file, and then writes those rows with that shape.

namespace tidemark::io::detail {

class File;

namespace arrow {
struct ValueShape;
}

/// The schema that holds some rows without changing a value. It only ever widens: whole numbers become
/// doubles or decimals, structs gain members, and values that have nothing else in common become text or
/// JSON. So no row is refused.
class ParquetShape {
 public:
  /// What a column is known to hold. It has that type even in a file where it is always null, and widens
  /// like any other if its values call for it.
  enum class Stated : std::uint8_t { none, boolean, integer, real, text, time };

  /// Describes the value at one position of each row.
  struct Field {
    std::string name;
    Stated type = Stated::none;
    bool spread = false;  ///< The value is an object, and each of its members is a column.
  };

  /// The names of fields that are not spread must differ. Values that a row lacks are null, and those beyond
  /// the fields are not written.
  explicit ParquetShape(std::vector<Field> fields);
  ParquetShape(const ParquetShape& other);
  ParquetShape(ParquetShape&& other) noexcept;
  ParquetShape& operator=(const ParquetShape& other);
  ParquetShape& operator=(ParquetShape&& other) noexcept;
  ~ParquetShape();

  /// Whether `widen` would change nothing. Safe on several threads at once.
  [[nodiscard]] bool fits(const Row& row) const;

  /// Afterwards this row fits, and so does each that fitted before.
  void widen(const Row& row);

  /// Gives a type to the member of that name in spread objects, if it has only been null so far.
  void state_member(std::string_view name, Stated type);

  /// Whether a spread object has had a member of that name.
  [[nodiscard]] bool has_member(std::string_view name) const;

  /// Whether files get the same columns and types from both, which must have the same fields. A shape may
  /// widen and keep its schema, since it also notes how many digits its numbers have.
  [[nodiscard]] bool has_schema_of(const ParquetShape& other) const;

  void save(Encoder& out) const;

  /// Takes what a shape with the same fields saved. Throws `Error` if the bytes are not that.
  void restore(Decoder& in);

  /// Throws `InvalidPipeline` unless Parquet can be written here with this compression: `snappy`, `zstd`,
  /// `gzip`, `lz4`, `brotli` or `none`. Empty means `snappy`.
  static void check_compression(std::string_view name);

 private:
  friend class ParquetWriter;

  std::vector<Field> fields_;
  std::vector<arrow::ValueShape> shapes_;  // One for each field.
};

/// A text for each column of a Parquet file, by its name, that is the same only for the same type. Throws
/// `Error` if the file cannot be read.
[[nodiscard]] std::map<std::string, std::string> parquet_types_in(File& file);

/// Writes one local file, holding at most one row group in memory. Its members throw `Error` if the file
/// cannot be written.
class ParquetWriter {
 public:
  /// Creates the file, or empties it. The shape is copied.
  ParquetWriter(const std::string& path, const ParquetShape& shape, std::string_view compression);
  ParquetWriter(const ParquetWriter&) = delete;
  ParquetWriter& operator=(const ParquetWriter&) = delete;

  /// Without `close`, what is left is not a whole file, and is the caller's to remove.
  ~ParquetWriter();

  /// The row must fit the shape.
  void add(const Row& row);

  /// Writes the footer. It does not sync the file.
  void close();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark::io::detail
