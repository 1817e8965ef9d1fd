#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/stores.hpp"

namespace tidemark::io::detail {

struct FooterNames {
  std::vector<std::string> paths;
  std::vector<std::string> maps;  ///< The paths whose members only the records can tell.
};

/// Whether a file's footer names the fields of its records, as Parquet's does unless they are unnested.
[[nodiscard]] bool has_names_in_footer(std::string_view file, const FormatOptions& options);

/// For such files: the names and dotted paths that the footers and folders give to the first `records`.
/// Nothing if there are no records. Throws `Error` as reading them would.
[[nodiscard]] std::optional<FooterNames> names_in_footers(const std::vector<std::string>& files,
                                                          std::size_t records, const Stores& stores);

}  // namespace tidemark::io::detail
