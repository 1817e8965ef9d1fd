#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Sinks keep large output in files of the state directory until it is committed. A file's name says which
// checkpoint needs it, so the engine can remove those that a crash has left, even of a sink that is gone.

namespace tidemark::detail {

/// The name of each such file begins with this, and that of no file that a user's sink would keep there.
inline constexpr std::string_view spool_prefix = "tidemark-spool-";

/// The start of the names of the files that one checkpoint needs.
[[nodiscard]] inline std::string spool_prefix_of(std::uint64_t checkpoint) {
  return std::string(spool_prefix) + std::to_string(checkpoint) + '-';
}

}  // namespace tidemark::detail
