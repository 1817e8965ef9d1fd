#pragma once

#include <map>
#include <string>

#include "tidemark/io/detail/file_system.hpp"

namespace tidemark::sources {

using io::detail::Files;

/// The identity of each file that a run listed, by its name.
using KnownFiles = std::map<std::string, std::string>;

[[nodiscard]] KnownFiles known_files(const Files& files);

/// A checkpoint knows a file by its name, so one that has been renamed or compressed would be read twice.
/// Throws `Error` for such a file.
void refuse_renamed(const KnownFiles& earlier, const KnownFiles& now);

}  // namespace tidemark::sources
