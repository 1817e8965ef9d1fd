#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "columns/column_times.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/sinks/detail/column_types.hpp"

namespace tidemark::sinks {

using detail::MaybeType;
using io::detail::Decimal;

/// BigQuery ignores case in the names of columns, types and modes.
[[nodiscard]] bool is_same_name(std::string_view a, std::string_view b);

/// What a BigQuery column takes.
struct FieldType {
  /// The type that one of BigQuery's `TableFieldSchema` describes.
  [[nodiscard]] static FieldType of_field(const Value& field);

  /// The type that a new column gets.
  [[nodiscard]] static FieldType of(ColumnType type);

  /// The value as a load job needs it. Throws `BadInput` if the column cannot hold it.
  [[nodiscard]] Value converted(const Value& value, const std::string& column,
                                const ColumnTimes& times) const;

  /// Whether a column of decimals holds the number with all its digits.
  [[nodiscard]] bool holds(const Decimal& number) const;

  std::string name;  ///< As BigQuery calls it.
  MaybeType type;    ///< None if the values are for BigQuery to judge.
  TimeForm time_form = TimeForm::instant;

  std::int64_t scale = 0;
  Decimal limit{"0"};  ///< Its numbers are smaller.
  Decimal::Ties ties = Decimal::Ties::away_from_zero;

  bool is_repeated = false;
  std::vector<std::string> member_names;
  std::vector<FieldType> members;
};

/// Google asks for a number that a double cannot hold as a string.
[[nodiscard]] Value quoted_if_long(const Value& value);

}  // namespace tidemark::sinks
