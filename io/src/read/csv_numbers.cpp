#include "read/csv_numbers.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail {

std::string NumberColumn::plain(std::string_view cell) const {
  // Groups are of three digits, after a point, a space or a non-breaking one; or of two, as in India.
  static const RE2 with_decimal_comma(
      R"([+-]?(\d+|[1-9]\d{0,2}([. \x{A0}\x{202F}]\d{3})+)(,\d+)?([eE][+-]?\d+)?)");
  static const RE2 with_thousands_comma(R"([+-]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?([eE][+-]?\d+)?)");

  const std::string_view text = trim(cell);
  if (!RE2::FullMatch({text.data(), text.size()},
                      has_decimal_comma ? with_decimal_comma : with_thousands_comma)) {
    if (is_missing(Value::cell(cell))) return std::string(cell);
    refuse_value(Value::cell(cell), name,
                 has_decimal_comma ? "a number like 1.234,5" : "a number like 1,234.5",
                 has_decimal_comma ? "correct the record, or remove --decimal-comma"
                                   : "correct the record, or remove --thousands-comma");
  }
  std::string number;
  for (const char c : text) {
    if (c == (has_decimal_comma ? ',' : '.')) number += '.';
    if (is_digit(c) || c == '+' || c == '-' || c == 'e' || c == 'E') number += c;
  }
  return number;
}

NumberColumns number_columns(const CsvHeader& header, const FormatOptions& options) {
  NumberColumns columns;
  if (header.names.empty()) return columns;
  const auto add = [&](const std::string& name, bool has_decimal_comma) {
    const std::size_t column = header.column(name);
    if (std::ranges::count(columns, column, &NumberColumn::column) > 0)
      throw InvalidPipeline(
          fmt::format("the commas of {} are explained twice; name it once", in_quotes(name)));
    columns.push_back({name, column, has_decimal_comma});
  };
  for (const std::string& name : options.decimal_comma) add(name, true);
  for (const std::string& name : options.thousands_comma) add(name, false);
  return columns;
}

}  // namespace tidemark::io::detail
