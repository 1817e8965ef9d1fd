#pragma once

#include <optional>
#include <string>

#include "columns/column_times.hpp"
#include "tidemark/io/detail/parquet_writer.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks {

using detail::MaybeType;
using io::detail::ParquetShape;

[[nodiscard]] ParquetShape::Stated stated_as(MaybeType type);

/// Converts values to the types that were stated for Parquet's columns. For one thread at a time.
class TypeConverter {
 public:
  /// Both must outlive this.
  TypeConverter(const TableTimes& times, std::string_view windows_zone)
      : times_(times), windows_zone_(windows_zone) {}

  /// Nothing if the value stands for none of that type.
  [[nodiscard]] std::optional<Value> operator()(const Value& value, ColumnType type,
                                                const std::string& column);

 private:
  struct Clocks {
    ColumnTimes spellings;
    TimeReader iso;
  };

  [[nodiscard]] std::optional<Value> time_of(const Value& value, const std::string& column);

  const TableTimes& times_;
  std::string_view windows_zone_;
  std::optional<Clocks> clocks_;  // Made when first needed.
};

}  // namespace tidemark::sinks
