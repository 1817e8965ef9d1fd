#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/csv_syntax.hpp"
#include "read/projection.hpp"

namespace tidemark::io::detail {

struct CsvHeader {
  CsvSyntax syntax;
  std::vector<std::string> names;
  std::vector<std::size_t> picked;  ///< For each of `Projection::named`, its column.
  Cut extent;                       ///< Of the header and all above it.
  std::string note;
};

/// The first row that has all the wanted columns. Nothing if it must see more of the input; a header without
/// names if the input is empty. Throws `InvalidPipeline` if no row near the top has them.
[[nodiscard]] std::optional<CsvHeader> find_csv_header(std::string_view head, bool ended,
                                                       const Projection& projection,
                                                       std::optional<char> separator);

}  // namespace tidemark::io::detail
