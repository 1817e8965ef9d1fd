#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// The files that a path or glob names, sorted by their bytes. A file with exactly that name wins over the
/// glob. Wildcards pass over names that start with a dot, and with a notice over those that Hadoop hides.
/// `**` follows no link to a directory. Throws `InvalidPipeline` if there are none.
[[nodiscard]] std::vector<std::string> expand_glob(const std::string& pattern,
                                                   const Notify& notify = nullptr);

/// Whether a name that one part of a glob matches is among the marks and unfinished files of Hadoop and
/// Spark, such as `_SUCCESS` and `_temporary`, and the part does not ask for such a one.
[[nodiscard]] bool is_hidden_by_hadoop(std::string_view part, std::string_view name);

/// For the user, given the first such file of a glob.
[[nodiscard]] std::string note_on_hidden(std::string_view path);

}  // namespace tidemark::io::detail
