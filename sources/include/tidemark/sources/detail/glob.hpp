#pragma once

#include <string>
#include <vector>

namespace tidemark::io::detail {

/// The files that a path or glob names, sorted by their bytes. A file with exactly that name wins over the
/// glob. Wildcards pass over names that start with a dot, and `**` follows no link to a directory. Throws
/// `InvalidPipeline` if there are none.
[[nodiscard]] std::vector<std::string> expand_glob(const std::string& pattern);

}  // namespace tidemark::io::detail
