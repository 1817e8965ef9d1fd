#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/jobs/option.hpp"
#include "tidemark/source.hpp"

// The log, which is what the process says on standard error. Each call writes one line, made `printable`, and
// is safe on any thread.

namespace tidemark::driver {

enum class Level : std::uint8_t {
  trace,  ///< A line of `--trace`. Only JSON gives it a time, so that two runs' traces can be compared.
  info,
  warning,
  error
};

/// Lines have times and levels from now on, unless they go to a terminal.
void begin_log();

/// `--log-format`, which overrides that.
[[nodiscard]] jobs::Option log_format_option();

/// Whether a line is its message and nothing more.
[[nodiscard]] bool is_log_plain();

void say_as(Level level, std::string_view message);

/// Logs a message as a warning if it begins with `WARNING: `, and else as information.
void say(std::string_view message);

/// Logs a notice, as `RunOptions::on_notice`, unless its like has been repeated too often.
void relay_notice(Notice notice);

/// Says how many notices were left out: in the minutes that are over, or `at_end` in all.
void report_repeats(bool at_end);

/// Writes to standard output. Throws `OutputClosed` if its reader has gone, or else `Error`.
void print(std::string_view text);

/// Shows a line on a terminal until the next call here replaces it. Does nothing if standard error is not
/// one, or has a log format.
void show_status(std::string_view line);

}  // namespace tidemark::driver
