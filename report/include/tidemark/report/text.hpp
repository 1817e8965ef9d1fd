#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Text that is safe to show on a terminal.

namespace tidemark::report {

/// `text` with every control character and invalid byte spelled out, as in `\x1b`, so that no input can give
/// orders to a terminal or forge a line of a log.
[[nodiscard]] std::string printable(std::string_view text);

/// The rows as `printable` lines, in columns. Those from `numbers_from` up to `numbers_to` are flush right.
[[nodiscard]] std::string aligned(std::vector<std::vector<std::string>> rows, std::size_t numbers_from = 0,
                                  std::size_t numbers_to = 0);

}  // namespace tidemark::report
