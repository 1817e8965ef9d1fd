#pragma once

#include <cstdint>
#include <string_view>

#include "tidemark/jobs/option.hpp"

// What the program says on standard error. Each call writes one line, made `printable`, and is safe on any
// thread.

namespace tidemark::cli {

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

/// As a warning if it calls itself one, and else as information.
void say(std::string_view message);

/// For `RunOptions::on_notice`. It leaves out those that repeat too often.
void relay_notice(std::string_view notice);

/// Says how many notices were left out: in the minutes that are over, or `at_end` in all.
void report_repeats(bool at_end);

}  // namespace tidemark::cli
