#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "log.hpp"

namespace tidemark::cli {

/// `text` with every control character and invalid byte spelled out, as in `\x1b`, so that no input can give
/// orders to a terminal or forge a line of a log.
[[nodiscard]] std::string printable(std::string_view text);

/// The rows as `printable` lines, in columns. Those from `numbers_from` up to `numbers_to` are flush right.
[[nodiscard]] std::string aligned(std::vector<std::vector<std::string>> rows, std::size_t numbers_from = 0,
                                  std::size_t numbers_to = 0);

/// Writes to standard output. Throws `OutputClosed` if its reader has gone, or else `Error`.
void print(std::string_view text);

/// Writes one line to standard error as it is, for the log. Safe on any thread.
void write_error_line(const std::string& line);

/// Shows a line on a terminal until the next call here replaces it. Does nothing if standard error is not
/// one, or has a log format.
void show_status(std::string_view line);

}  // namespace tidemark::cli
