#include "tidemark/driver/log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <string>
#include <system_error>

#include "tidemark/detail/clock.hpp"
#include "tidemark/driver/repeat_limiter.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/json.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/report/text.hpp"

namespace tidemark::driver {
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
  const detail::Clock& clock = detail::real_clock();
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
                                            {"message", Value::text(report::printable(message))}}));
}

std::string line_in(LogFormat format, Level level, std::string_view message) {
  const LevelNames& names = level_names.at(static_cast<std::size_t>(level));
  const std::string time = to_string(Value::time(the_log().clock.system_time()));
  if (format == LogFormat::json) return json_line(time, names.in_json, message);
  if (format == LogFormat::journal)
    return fmt::format("<{}>{}", names.syslog_priority,
                       report::printable(message.substr(0, longest_for_journal)));
  if (format == LogFormat::plain || level == Level::trace) return report::printable(message);
  return fmt::format("{} {:5} {}", time, names.in_text, report::printable(message));
}

Level log_level(Notice::Level level) { return level == Notice::Level::info ? Level::info : Level::warning; }

void say_left_out(const std::vector<RepeatLimiter::LeftOut>& all) {
  for (const auto& [count, last, level] : all) {
    say_as(log_level(level),
           fmt::format("left out {} more like this one: {}", fmt::group_digits(count), last));
  }
}

void replace_status(const std::string& text, bool is_status) {
  static std::mutex mutex;
  static bool status_shown = false;
  const std::scoped_lock lock(mutex);
  if (status_shown) std::fputs("\r\x1b[K", stderr);
  std::fputs(text.c_str(), stderr);
  status_shown = is_status;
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
  replace_status(line_in(the_log().format, level, message) + '\n', false);
}

void say(std::string_view message) {
  say_as(message.starts_with(warning_label) ? Level::warning : Level::info, message);
}

void relay_notice(Notice notice) {
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  const auto now = log.clock.steady_time();
  say_left_out(log.repeats.expire(now));
  if (log.repeats.admit(notice, now)) say_as(log_level(notice.level()), notice);
}

void report_repeats(bool at_end) {
  Log& log = the_log();
  const std::scoped_lock lock(log.mutex);
  say_left_out(log.repeats.expire(at_end ? detail::SteadyTime::max() : log.clock.steady_time()));
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) throw OutputClosed("standard output is closed");
  throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

void show_status(std::string_view line) {
  if (isatty(STDERR_FILENO) == 0 || !is_log_plain()) return;
  // Wrapping is off meanwhile, as only the cursor's own line can be erased.
  replace_status(line.empty() ? "" : "\x1b[?7l" + report::printable(line) + "\x1b[?7h", !line.empty());
}

}  // namespace tidemark::driver
