#include "tidemark/jobs/parse.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <optional>
#include <string>

#include "errors/refuse.hpp"

namespace tidemark::jobs {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view digits = "0123456789";

/// Removes and returns the longest prefix that has only these characters.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<Duration> unit_named(std::string_view name) {
  using Unit = std::pair<std::string_view, Duration>;
  constexpr std::array<Unit, 6> units{
      {{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}, {"w", 7 * 24h}}};
  const auto* found = std::ranges::find(units, name, &Unit::first);
  return found == units.end() ? std::nullopt : std::optional{found->second};
}

[[noreturn]] void refuse_too_long(std::string_view text) {
  refuse("`{}` is too long; a duration is under 292,000 years", text);
}

/// Removes one number and its unit from the front of `rest`, which is a part of `text`.
Duration take_duration(std::string_view& rest, std::string_view text) {
  const std::string_view whole = take(rest, digits);
  const std::string_view point = take(rest, ".");
  const std::string_view fraction = take(rest, digits);
  const std::optional<Duration> unit = unit_named(take(rest, "abcdefghijklmnopqrstuvwxyz"));
  if (whole.empty() || !unit || point.size() != (fraction.empty() ? 0U : 1U)) {
    refuse("`{}` is not a duration; write a number and its unit, as in 250ms, 5s, 30m, 2h or 1d", text);
  }
  const auto count = whole_text_as<std::int64_t>(whole);
  if (!count || *count > max_duration / *unit) refuse_too_long(text);

  Duration part{};
  for (const char digit : std::string(fraction.rbegin(), fraction.rend())) {
    part += *unit * (digit - '0');
    if (part % 10 != 0ms) refuse("`{}` is finer than a millisecond, the smallest step of time", text);
    part /= 10;
  }
  return *unit * *count + part;
}

Windows parse_sliding(std::string_view lengths, Duration offset) {
  const std::size_t slash = lengths.find('/');
  if (slash == std::string_view::npos) {
    refuse("sliding windows need a size and a period, as in sliding:1h/1m for the last hour every minute");
  }
  return sliding(parse_duration(lengths.substr(0, slash)), parse_duration(lengths.substr(slash + 1)), offset);
}

int parse_count(std::string_view text) { return static_cast<int>(parse_integer(text, 1, 100'000)); }

}  // namespace

Duration parse_duration(std::string_view text) {
  if (text == "0") return {};
  if (text.starts_with('-')) refuse("`{}` is negative; a duration is zero or more", text);
  Duration total{};
  std::string_view rest = text;
  do {
    total += take_duration(rest, text);
    if (total > max_duration) refuse_too_long(text);
  } while (!rest.empty());
  return total;
}

Timestamp parse_time(std::string_view text, const TimeOptions& spelling) {
  const auto read = [&](const TimeOptions& options) -> std::optional<Timestamp> {
    try {
      return TimeReader({}, options)(Value::text(text));
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  if (const auto time = read(spelling)) return *time;
  if (const auto time = read({.zone = spelling.zone})) return *time;
  refuse("`{}` is not a time; write it like 2025-01-31 or 2025-01-31T12:00:00Z", text);
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto number = whole_text_as<std::int64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  if (most == std::numeric_limits<std::int64_t>::max()) {
    refuse("expected a whole number of {} or more, but found `{}`", least, text);
  }
  refuse("expected a whole number from {} to {}, but found `{}`", least, most, text);
}

std::optional<Duration> parse_limit(std::string_view text) {
  return text == "never" ? std::nullopt : std::optional{parse_duration(text)};
}

double parse_positive(std::string_view text) {
  const double number = whole_text_as<double>(text).value_or(0);
  if (number > 0 && std::isfinite(number)) return number;
  refuse("expected a number above zero, such as 1000 or 0.5, but found `{}`", text);
}

double parse_share(std::string_view text) {
  const bool percent = text.ends_with('%');
  const double share = whole_text_as<double>(text.substr(0, text.size() - (percent ? 1 : 0))).value_or(-1) /
                       (percent ? 100 : 1);
  if (share >= 0 && share <= 1) return share;
  refuse("expected a share from 0% to 100%, such as 5% or 0.05, but found `{}`", text);
}

std::size_t parse_size(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  constexpr auto units = std::to_array<Unit>({{"B", 1},
                                              {"kB", 1e3},
                                              {"MB", 1e6},
                                              {"GB", 1e9},
                                              {"TB", 1e12},
                                              {"KiB", 0x1p10},
                                              {"MiB", 0x1p20},
                                              {"GiB", 0x1p30},
                                              {"TiB", 0x1p40}});
  std::string_view suffix = text;
  const double count = whole_text_as<double>(take(suffix, "0123456789.")).value_or(0);
  for (const auto& [name, unit] : units) {
    const double bytes = std::round(count * unit);
    if (boost::iequals(suffix, name, std::locale::classic()) && bytes >= 1 && bytes < 0x1p63)
      return static_cast<std::size_t>(bytes);
  }
  refuse("expected a size above zero with its unit, such as 512MB or 2GiB, but found `{}`", text);
}

Mode parse_mode(std::string_view text) {
  return parse_choice<Mode>(text, {{"discarding", Mode::discarding},
                                   {"accumulating", Mode::accumulating},
                                   {"retracting", Mode::retracting}});
}

PaneTime parse_pane_time(std::string_view text) {
  return parse_choice<PaneTime>(
      text, {{"end", PaneTime::end}, {"earliest", PaneTime::earliest}, {"latest", PaneTime::latest}});
}

EmptyPane parse_empty_pane(std::string_view text) {
  return parse_choice<EmptyPane>(text, {{"always", EmptyPane::emit}, {"non-empty", EmptyPane::skip}});
}

void detail::refuse_choice(std::string_view text, const std::vector<std::string_view>& names) {
  std::string list;
  for (const std::string_view name : names) {
    if (!list.empty()) list += name == names.back() ? " or " : ", ";
    list += name;
  }
  refuse("expected {}, but found `{}`", list, text);
}

Windows parse_windows(std::string_view text, const Calendar& calendar) {
  const std::size_t colon = text.find(':');
  const std::string_view kind = text.substr(0, colon);
  if (calendar.offset != Duration{} && (kind == "global" || kind == "session")) {
    refuse("{} windows have no boundaries to shift; leave out window-offset", kind);
  }
  if (text == "global") return global_window();
  if (colon != std::string_view::npos) {
    const std::string_view size = text.substr(colon + 1);
    if (kind == "fixed") return fixed(parse_duration(size), calendar.offset);
    if (kind == "sliding") return parse_sliding(size, calendar.offset);
    if (kind == "session") return sessions(parse_duration(size));
    if (kind == "days") return calendar_days(parse_count(size), calendar);
    if (kind == "weeks") return calendar_weeks(parse_count(size), calendar);
    if (kind == "months") return calendar_months(parse_count(size), calendar);
    if (kind == "years") return calendar_years(parse_count(size), calendar);
  }
  refuse(
      "`{}` is not a window; write global, fixed:1m, sliding:1h/1m, session:30m, days:1, weeks:1, months:1 "
      "or years:1",
      text);
}

}  // namespace tidemark::jobs
