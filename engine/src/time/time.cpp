#include "tidemark/time.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tidemark/detail/timestamp_text.hpp"
#include "time/arithmetic.hpp"

namespace tidemark {

using namespace std::chrono_literals;

void detail::TimestampWriter::set_day_of(Timestamp time) {
  // The calendar repeats every 400 years, which reaches years that std::chrono::year cannot hold.
  constexpr std::int64_t days_in_400_years = 146'097;
  constexpr Duration day_length = 24h;
  const std::int64_t day = floor_divide(time.time_since_epoch().count(), day_length.count());
  const std::int64_t cycle = floor_divide(day, days_in_400_years);
  const std::chrono::year_month_day date{
      std::chrono::sys_days{std::chrono::days{day - cycle * days_in_400_years}}};
  const std::int64_t year = static_cast<int>(date.year()) + 400 * cycle;
  auto digits = static_cast<std::uint32_t>(std::abs(year));

  char* out = date_.data();
  if (year < 0 || year > 9999) [[unlikely]] {
    out = fmt::format_to(out, "{}{:02}", year < 0 ? '-' : '+', digits / 10'000);
    digits %= 10'000;
  }
  constexpr std::string_view pattern = "0000-00-00T";
  pattern.copy(out, pattern.size());
  put_pair(out, digits / 100);
  put_pair(out + 2, digits % 100);
  put_pair(out + 5, static_cast<unsigned>(date.month()));
  put_pair(out + 8, static_cast<unsigned>(date.day()));
  date_size_ = static_cast<std::size_t>(out - date_.data()) + pattern.size();
  // The first and last days of 64 bits have an end that wraps round, so no time is taken to be within them.
  const auto start_of = [&](std::int64_t number) {
    const std::uint64_t count = static_cast<std::uint64_t>(number) * std::uint64_t{day_length.count()};
    return Timestamp{Duration{static_cast<std::int64_t>(count)}};
  };
  day_start_ = start_of(day);
  day_end_ = start_of(day + 1);
}

void append_timestamp(std::string& text, Timestamp time) {
  std::array<char, detail::longest_timestamp> digits;
  text.append(digits.data(), detail::TimestampWriter{}.put(digits.data(), time) - digits.data());
}

std::string to_string(Timestamp time) {
  if (time <= min_time) return "-inf";
  if (time >= end_of_global_window) return "+inf";
  std::string text;
  append_timestamp(text, time);
  return text;
}

std::string to_string(Duration duration) {
  if (duration == 0ms) return "0s";
  using Unit = std::pair<Duration, std::string_view>;
  for (const auto& [unit, name] : {Unit{24h, "d"}, Unit{1h, "h"}, Unit{1min, "m"}, Unit{1s, "s"}}) {
    if (duration % unit == 0ms) return fmt::format("{}{}", duration / unit, name);
  }
  return fmt::format("{}ms", duration.count());
}

}  // namespace tidemark
