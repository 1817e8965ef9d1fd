#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/csv_syntax.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail {

/// In the order that breaks ties: a comma is the likeliest to be part of a name.
inline constexpr std::string_view usual_separators = "\t;,|";

struct CsvHeader {
  /// Where its names are from.
  enum class Source : std::uint8_t { row, option, directive };

  /// Sets `picked`. Throws `InvalidPipeline` unless it has each wanted column once.
  void pick(const WantedFields& wanted_fields);

  /// The one column with this name. Throws `InvalidPipeline` otherwise.
  [[nodiscard]] std::size_t column(const std::string& name) const;

  CsvSyntax syntax;
  std::string text;  ///< Its row, as it is written.
  std::vector<std::string> names;
  std::vector<std::size_t> picked;  ///< For each of `WantedFields::named`, its column.
  Cut extent;                       ///< Of the header and all above it.
  std::string note;
  bool may_be_title = false;  ///< It is a lone cell, and nothing says that it is the header.
  Source source = Source::row;
};

/// The first row that has all the wanted columns. Nothing if it must see more of the input; a header without
/// names if the input is empty. Throws `InvalidPipeline` if no row near the top has them.
[[nodiscard]] std::optional<CsvHeader> find_csv_header(std::string_view head, bool ended,
                                                       const WantedFields& wanted_fields,
                                                       const FormatOptions& options);

}  // namespace tidemark::io::detail
