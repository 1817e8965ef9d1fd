#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// The files that a path or glob names, sorted by their bytes. A file with exactly that name wins over the
/// glob. Wildcards pass over names that start with a dot, and with a notice over those that Hadoop hides.
/// `**` follows no link to a directory. Throws `NothingMatches` if there are none.
[[nodiscard]] std::vector<std::string> expand_glob(const std::string& pattern,
                                                   const Notify& notify = nullptr);

enum class GlobMatch : std::uint8_t { none, hidden, shown };

/// As a part of a path, it stands for any name.
inline constexpr std::string_view any_name = "/";

/// Whether `expand_glob` would find a file. Both are given as their `parts_of`.
[[nodiscard]] GlobMatch match_glob(std::span<const std::string> glob, std::span<const std::string> path);

[[nodiscard]] std::vector<std::string> parts_of(std::string_view path);

/// For the user, given the first file of a glob that Hadoop hides.
[[nodiscard]] std::string note_on_hidden(std::string_view path);

}  // namespace tidemark::io::detail
