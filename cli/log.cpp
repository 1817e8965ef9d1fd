#include "log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <string>

#include "console.hpp"
#include "repeat_limiter.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/io/detail/system_time.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::cli {
namespace {

enum class LogFormat : std::uint8_t { plain, text, json, journal };

struct LevelNames {
  std::string_view in_text;
  std::string_view in_json;
  int syslog_priority;
};

constexpr auto level_names = std::to_array<LevelNames>(
    {{"", "trace", 7}, {"INFO", "info", 6}, {"WARN", "warning", 4}, {"ERROR", "error", 3}});

constexpr std::string_view warning_label = "WARNING: ";

/// The journal takes what exceeds 48 KiB for a line of its own, whose priority a record could then choose.
/// Spelled out, a byte takes up to four.
constexpr std::size_t longest_for_journal = 12'000;

struct Log {
  std::atomic<LogFormat> format = LogFormat::plain;
  std::mutex mutex;
  RepeatLimiter repeats;
};

Log& the_log() {
  static Log log;
  return log;
}

std::string json_line(const std::string& time, std::string_view level, std::string_view message) {
  for (const std::string_view label : {std::string_view{"tidemark: "}, warning_label}) {
    if (message.starts_with(label)) message.remove_prefix(label.size());
  }
  return io::detail::to_json(Value::object({{"time", Value::text(time)},
                                            {"level", Value::text(std::string(level))},
                                            {"message", Value::text(printable(message))}}));
}

std::string line_in(LogFormat format, Level level, std::string_view message) {
  const LevelNames& names = level_names.at(static_cast<std::size_t>(level));
  const std::string time = to_string(Value::time(io::detail::system_time()));
  if (format == LogFormat::json) return json_line(time, names.in_json, message);
  if (format == LogFormat::journal)
    return fmt::format("<{}>{}", names.syslog_priority, printable(message.substr(0, longest_for_journal)));
  if (format == LogFormat::plain || level == Level::trace) return printable(message);
  return fmt::format("{} {:5} {}", time, names.in_text, printable(message));
}

/// A notice has no level of its own. Most tell of trouble, so any but these is a warning.
Level level_of_notice(std::string_view notice) {
  constexpr auto beginnings = std::to_array<std::string_view>(
      {"keeping ", "reading ", "standing by: ", "taking over ", "the job had finished", "writing "});
  const bool is_harmless =
      std::ranges::any_of(beginnings, [&](std::string_view each) { return notice.starts_with(each); }) ||
      notice.ends_with(" answers again") || notice.ends_with(" answer again");
  return is_harmless ? Level::info : Level::warning;
}

void say_left_out(const std::vector<RepeatLimiter::LeftOut>& all) {
  for (const auto& [count, last] : all) {
    say_as(level_of_notice(last),
           fmt::format("left out {} more like this one: {}", fmt::group_digits(count), last));
  }
}

}  // namespace

void begin_log() { the_log().format = isatty(STDERR_FILENO) == 0 ? LogFormat::text : LogFormat::plain; }

jobs::Option log_format_option() {
  const auto set = [](std::string_view text) {
    const auto chosen = jobs::parse_choice<LogFormat>(text, {{"text", LogFormat::text},
                                                             {"json", LogFormat::json},
                                                             {"journal", LogFormat::journal},
                                                             {"plain", LogFormat::plain}});
    the_log().format = chosen;
  };
  return {
      "log-format", "FORMAT",
      "For standard error: `text` has times and levels, `json` has an object on each line, `journal` is for "
      "systemd, and `plain` has only the messages. Default: `plain` on a terminal, else `text`.",
      set};
}

bool is_log_plain() { return the_log().format == LogFormat::plain; }

void say_as(Level level, std::string_view message) {
  write_error_line(line_in(the_log().format, level, message));
}

void say(std::string_view message) {
  say_as(message.starts_with(warning_label) ? Level::warning : Level::info, message);
}

void relay_notice(std::string_view notice) {
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  const auto now = RepeatLimiter::Clock::now();
  say_left_out(log.repeats.expire(now));
  if (log.repeats.admit(notice, now)) say_as(level_of_notice(notice), notice);
}

void report_repeats(bool at_end) {
  using Clock = RepeatLimiter::Clock;
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  say_left_out(log.repeats.expire(at_end ? Clock::time_point::max() : Clock::now()));
}

}  // namespace tidemark::cli
