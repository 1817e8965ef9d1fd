#include "tidemark/time.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "time/floor.hpp"

namespace tidemark {
namespace {

using namespace std::chrono_literals;

template <int Width>
void put_digits(char* out, std::uint32_t number) {
#pragma GCC unroll 4
  for (int i = Width - 1; i >= 0; --i, number /= 10) out[i] = static_cast<char>('0' + number % 10);
}

}  // namespace

// Every pane prints two times, so the digits go straight into place.
void append_timestamp(std::string& text, Timestamp time) {
  // The calendar repeats every 400 years, which reaches years that std::chrono::year cannot hold.
  constexpr std::int64_t days_in_400_years = 146'097;
  constexpr std::int64_t day_length = Duration{24h}.count();
  const std::int64_t day = detail::floor_divide(time.time_since_epoch().count(), day_length);
  const std::int64_t cycle = detail::floor_divide(day, days_in_400_years);
  const std::chrono::year_month_day date{
      std::chrono::sys_days{std::chrono::days{day - cycle * days_in_400_years}}};
  const std::int64_t year = static_cast<int>(date.year()) + 400 * cycle;
  const auto of_day = static_cast<std::uint32_t>(time.time_since_epoch().count() - day * day_length);

  if (year < 0 || year > 9999) text += fmt::format("{}{:02}", year < 0 ? '-' : '+', std::abs(year) / 10'000);
  auto digits = std::to_array("0000-00-00T00:00:00.000Z");
  put_digits<4>(digits.data(), static_cast<std::uint32_t>(std::abs(year) % 10'000));
  put_digits<2>(&digits[5], static_cast<unsigned>(date.month()));
  put_digits<2>(&digits[8], static_cast<unsigned>(date.day()));
  put_digits<2>(&digits[11], of_day / 3'600'000);
  put_digits<2>(&digits[14], of_day / 60'000 % 60);
  put_digits<2>(&digits[17], of_day / 1000 % 60);
  put_digits<3>(&digits[20], of_day % 1000);
  text.append(digits.data(), digits.size() - 1);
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
