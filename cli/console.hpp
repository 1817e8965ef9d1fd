#pragma once

#include <string>
#include <string_view>

namespace tidemark::cli {

/// `text` with every control character and invalid byte spelled out, as in `\x1b`, so that no input can give
/// orders to a terminal or forge a line of a log.
[[nodiscard]] std::string printable(std::string_view text);

/// Writes to standard output. Throws `OutputClosed` if its reader has gone, or else `Error`.
void print(std::string_view text);

/// Writes one line, made `printable`, to standard error. Safe on any thread.
void say(std::string_view line);

/// Shows a line on a terminal until the next call here replaces it. Does nothing if standard error is not
/// one.
void show_status(std::string_view line);

}  // namespace tidemark::cli
