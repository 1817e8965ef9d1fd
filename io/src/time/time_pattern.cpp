#include "time/time_pattern.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/saved.hpp"

namespace tidemark::io::detail {
namespace {

constexpr Tag span_tag{"time pattern"};
using SavedSpan = std::tuple<std::string, Timestamp, Timestamp>;

// Times that are further apart would be nearer with a New Year between them.
constexpr std::chrono::days half_a_year{183};

// The twelfth month is left out, so that input which outruns its date, or precedes it, shows as such.
constexpr int months_from_date = 11;

constexpr cctz::year_t a_leap_year = 1972;

/// The first conversion in `format` that ends in one of `letters`, or nothing.
std::string_view conversion_in(std::string_view format, std::string_view letters) {
  for (std::size_t start = format.find('%'); start != std::string_view::npos;) {
    const std::size_t letter = format.find_first_not_of("-_^#*0123456789EO", start + 1);
    if (letter == std::string_view::npos) break;
    if (letters.find(format[letter]) != std::string_view::npos)
      return format.substr(start, letter + 1 - start);
    start = format.find('%', letter + 1);
  }
  return {};
}

/// Respells Python's `%f`, holds `%Y` to four digits, and lets `%z` have a colon.
std::string cctz_pattern(std::string_view format) {
  if (format.find('%') == std::string_view::npos) {
    throw InvalidPipeline(
        advice("there is no time format {}; give --time-format s, ms, us, ns, iso or a pattern such as "
               "'%d-%m-%Y %H:%M'",
               in_quotes(format)));
  }
  // cctz reads these, but may leave them out of the date.
  if (const std::string_view code = conversion_in(format, "jUWVGg"); !code.empty()) {
    throw InvalidPipeline(
        advice("{} is not allowed in --time-format, as weeks and days of the year are not read; use a field "
               "that has the month and the day, or convert this one first",
               code));
  }
  std::string pattern;
  for (std::size_t i = 0; i < format.size(); ++i) {
    pattern += format[i];
    if (format[i] != '%' || i + 1 == format.size()) continue;
    ++i;
    if (format[i] == 'f') pattern += "E*";
    if (format[i] == 'Y') pattern += "E4";
    if (format[i] == 'z') pattern += 'E';
    pattern += format[i];
  }
  return pattern;
}

std::optional<Timestamp> parse_in_zone(const std::string& pattern, const std::string& text,
                                       cctz::time_zone zone) {
  // A real count cannot overflow, whatever the year.
  cctz::time_point<std::chrono::duration<double, std::milli>> parsed;
  if (!cctz::parse(pattern, text, zone, &parsed)) return std::nullopt;
  const double count = std::floor(parsed.time_since_epoch().count());
  if (std::abs(count) >= 1e18) return std::nullopt;
  const Duration since_1970{static_cast<std::int64_t>(count)};
  if (std::chrono::abs(since_1970) > end_of_global_window.time_since_epoch()) return std::nullopt;
  return Timestamp{since_1970};
}

std::string iso_day(cctz::civil_day day) {
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

/// Takes ` from DATE` off the end of a format.
std::optional<cctz::civil_day> take_first_day(std::string& format) {
  std::string rest;
  std::string date;
  if (!RE2::FullMatch(format, R"((.*) from (\d[\d-]*))", &rest, &date)) return std::nullopt;
  cctz::time_point<cctz::seconds> midnight;
  if (!cctz::parse("%E4Y-%m-%d", date, cctz::utc_time_zone(), &midnight)) {
    throw InvalidPipeline(
        advice("{} in --time-format is not a date; write it like 'from 2025-01-31'", in_quotes(date)));
  }
  format = rest;
  return cctz::civil_day(cctz::convert(midnight, cctz::utc_time_zone()));
}

}  // namespace

TimePattern::TimePattern(std::string field, std::string format, cctz::time_zone zone, Notify notify)
    : field_(std::move(field)), format_(std::move(format)), zone_(zone), notify_(std::move(notify)) {
  const bool has_year = !conversion_in(format_, "YyFDcxs").empty();
  if (!has_year) first_day_ = take_first_day(format_);
  pattern_ = cctz_pattern(format_);
  pattern_after_year_ = "%Y " + pattern_;
  // Beside an offset, an abbreviation adds nothing.
  if (!conversion_in(format_, "Z").empty() && conversion_in(format_, "zs").empty())
    abbreviations_.emplace(zone_);
  needs_year_ = !has_year && !conversion_in(format_, "bBhm").empty();
  if (first_day_ && !needs_year_) {
    throw InvalidPipeline(
        fmt::format("the time format {} has no month, so no date can give it a year; use a field that has "
                    "the month and the day",
                    in_quotes(format_)));
  }
  owes_note_ = notify_ && !has_year && !first_day_;
}

Timestamp TimePattern::read(const Value& value) {
  if (first_day_) return read_from(*first_day_, value);
  if (owes_note_.load(std::memory_order_relaxed) && owes_note_.exchange(false)) {
    notify_(fmt::format("the time format {} has no year, so all times in {} are taken to be in 1970{}",
                        in_quotes(format_), in_quotes(field_),
                        needs_year_ ? "; to give them theirs, end it with ' from YYYY-MM-DD'" : ""));
  }
  const std::string text = to_string(value);
  const std::optional<Timestamp> time = parse(pattern_, text);
  if (!time && needs_year_ && parse_in(a_leap_year, text)) ask_for_year(value, "is a leap day");
  if (!time) refuse_form(value);
  if (needs_year_ && (*time < earliest_.load() || *time > latest_.load())) widen_span(*time, value);
  return *time;
}

std::string TimePattern::save() const {
  const std::scoped_lock lock{span_mutex_};
  return to_saved(span_tag, SavedSpan{field_, earliest_.load(), latest_.load()});
}

void TimePattern::restore(std::string_view saved) {
  const auto span = from_saved<SavedSpan>(span_tag, saved);
  if (!span || std::get<0>(*span) != field_) return;
  earliest_ = std::get<1>(*span);
  latest_ = std::get<2>(*span);
}

std::optional<Timestamp> TimePattern::parse(const std::string& pattern, const std::string& text) const {
  if (!abbreviations_) return parse_in_zone(pattern, text, zone_);
  // cctz passes over `%Z`, so each abbreviation is tried in its place.
  const std::string_view code = conversion_in(pattern, "Z");
  const auto at = static_cast<std::size_t>(code.data() - pattern.data());
  for (const std::string& name : abbreviations_->all()) {
    if (text.find(name) == std::string::npos) continue;
    const auto local =
        parse_in_zone(std::string(pattern).replace(at, code.size(), name), text, cctz::utc_time_zone());
    if (!local) continue;
    const auto offset = abbreviations_->offset_of(
        name, cctz::convert(std::chrono::floor<cctz::seconds>(*local), cctz::utc_time_zone()));
    if (offset) return *local - *offset;
  }
  return std::nullopt;
}

std::optional<Timestamp> TimePattern::parse_in(cctz::year_t year, const std::string& text) const {
  return parse(pattern_after_year_, fmt::format("{} {}", year, text));
}

Timestamp TimePattern::read_from(cctz::civil_day first, const Value& value) const {
  const std::string text = to_string(value);
  const cctz::civil_day end(first.year(), first.month() + months_from_date, first.day());
  for (const cctz::year_t year : {first.year(), first.year() + 1}) {
    const std::optional<Timestamp> time = parse_in(year, text);
    if (!time) continue;
    const cctz::civil_day day(cctz::convert(std::chrono::floor<cctz::seconds>(*time), zone_));
    if (day >= first && day < end) return *time;
  }
  if (!parse_in(a_leap_year, text)) refuse_form(value);
  refuse_value(value, field_, fmt::format("a time from {} to {}", iso_day(first), iso_day(end - 1)),
               "correct the record, or move the date in --time-format to just before it");
}

/// Whichever of two such times is read second fails, so no run takes both, whatever its threads do.
void TimePattern::widen_span(Timestamp time, const Value& value) {
  const std::scoped_lock lock{span_mutex_};
  const Timestamp earliest = std::min(earliest_.load(), time);
  const Timestamp latest = std::max(latest_.load(), time);
  if (latest - earliest > half_a_year)
    ask_for_year(value, "is over half a year from another of its times, or across New Year");
  earliest_ = earliest;
  latest_ = latest;
}

void TimePattern::refuse_form(const Value& value) const {
  if (abbreviations_) {
    refuse_value(
        value, field_, fmt::format("a time of the form {} in {}", in_quotes(format_), zone_.name()),
        "give --timezone the zone that has its abbreviation, correct the record or change --time-format");
  }
  refuse_value(value, field_, fmt::format("a time of the form {}", in_quotes(format_)),
               "correct the record or change --time-format");
}

void TimePattern::ask_for_year(const Value& value, std::string_view why) const {
  throw InvalidPipeline(
      advice("field {} has {}, which {}, and the format has no year; give --time-format '{} from "
             "YYYY-MM-DD', with a date just before the first record",
             in_quotes(field_), excerpt(value), why, format_));
}

}  // namespace tidemark::io::detail
