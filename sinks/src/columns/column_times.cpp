#include "columns/column_times.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::sinks {

using io::detail::Decimal;

namespace {

struct EpochUnit {
  const char* name;
  std::size_t second_digits;  // How many of a count's last digits are a fraction of a second.
};

/// The finest is first, as a count may overflow in a coarser one.
constexpr std::array<EpochUnit, 4> epoch_units{{{"ns", 9}, {"us", 6}, {"ms", 3}, {"s", 0}}};

std::optional<Timestamp> time_by(const TimeReader& reader, const Value& value) try {
  return reader(value);
} catch (const BadInput&) {
  return std::nullopt;
}

/// As for an event time, whose unit is the one that puts it between 1990 and 2100.
bool is_likely(Timestamp time) {
  using namespace std::chrono;
  return time >= sys_days{1990y / 1 / 1} && time < sys_days{2101y / 1 / 1};
}

/// The digits of a text that a `Timestamp` has lost. After a pattern, only seconds can be told to have any.
std::string microseconds_in(const Value& value, bool is_iso) {
  static const RE2 of_iso(R"([.,]\d{3}(\d{1,3}))");
  static const RE2 of_seconds(R"(:\d\d[.,]\d{3}(\d{1,3}))");
  std::string digits;
  RE2::PartialMatch(to_string(value), is_iso ? of_iso : of_seconds, &digits);
  return digits;
}

bool is_shaped_as_iso(const Value& value) {
  return value.is_text() && value.as_text().size() > 4 &&
         value.as_text().find_first_not_of("0123456789") == 4 && value.as_text()[4] == '-';
}

}  // namespace

ColumnTimes::ColumnTimes(const TableTimes& times, std::string_view windows_zone)
    : zone_("", {"iso", times.zone.value_or(std::string(windows_zone))}) {
  const std::string zone = times.zone.value_or(std::string(windows_zone));
  is_all_utc_ = zone == "UTC";
  if (times.fields.empty() || !times.format.empty())
    spellings_.push_back(spelling_of(std::nullopt, {times.format, zone}));
  for (const auto& [field, options] : times.fields) {
    spellings_.push_back(spelling_of(field, options));
    is_all_utc_ = is_all_utc_ && options.zone == "UTC";
  }
  for (const EpochUnit& unit : epoch_units) units_.emplace(unit.name, TimeReader("", {unit.name}));
}

ColumnTimes::Spelling ColumnTimes::spelling_of(std::optional<std::string> field, const TimeOptions& options) {
  const TimeReader reader("", options);
  const bool is_pattern = options.format.find('%') != std::string::npos;
  return {std::move(field), options.format, is_pattern ? std::optional{reader} : std::nullopt,
          TimeReader("", {"iso", options.zone})};
}

std::optional<std::string> ColumnTimes::spell(const Value& value, const std::string& column,
                                              TimeForm form) const {
  if (value.kind() == Value::Kind::time) return written({value.as_time(), "", &zone_}, form);
  const std::vector<ParsedTime> readings = readings_of(value, column);
  if (readings.empty()) return std::nullopt;
  const ParsedTime& first = readings.front();
  std::string text = written(first, form);
  const auto agrees = [&](const ParsedTime& other) { return written(other, form) == text; };
  if (std::all_of(readings.begin() + 1, readings.end(), agrees)) return text;

  const auto other =
      std::ranges::find_if(readings, [&](const ParsedTime& each) { return each.time != first.time; });
  if (other == readings.end()) return written({first.time, first.microseconds, &zone_}, form);
  throw BadInput(fmt::format(
      "it could be {} or {}; read it where it comes in, with time(FIELD, 'FORMAT'), or write _time",
      to_string(first.time), to_string(other->time)));
}

bool ColumnTimes::may_pass_on(const Value& value, TimeForm form) const {
  static const RE2 date_in_digits(R"(^[\s\d]*$|(^|\s)\d\d?[-/. ]\d\d?[-/. ]\d)");
  if (!value.is_text()) return false;
  if (form == TimeForm::time_of_day) return true;
  if (RE2::PartialMatch(std::string(value.as_text()), date_in_digits)) return false;
  return is_all_utc_ || form == TimeForm::local || form == TimeForm::date ||
         value.as_text().find_first_of("0123456789") == std::string_view::npos;
}

bool ColumnTimes::is_repeated(Timestamp time) const {
  const Duration step_back = zone_.offset_at(time - std::chrono::days{1}) - zone_.offset_at(time);
  return step_back > Duration{} && zone_.offset_at(time - step_back) != zone_.offset_at(time);
}

std::vector<ColumnTimes::ParsedTime> ColumnTimes::readings_of(const Value& value,
                                                              const std::string& column) const {
  const auto is_own = [&](const Spelling& spelling) { return spelling.field == column; };
  const bool has_own = std::ranges::any_of(spellings_, is_own);
  std::vector<ParsedTime> readings;
  bool counts_unit = false;
  for (const Spelling& spelling : spellings_) {
    if (has_own && !is_own(spelling)) continue;
    if (auto reading = read(value, spelling)) readings.push_back(std::move(*reading));
    counts_unit = counts_unit || (units_.contains(spelling.format) && spelling.field);
  }
  // The unit of one field is only a hint at that of another.
  const auto likely = counts_unit && !has_own ? read_likely_count(to_number_or_null(value)) : std::nullopt;
  if (!likely) return readings;
  if (std::ranges::count(readings, likely->time, &ParsedTime::time) > 0) return {*likely};
  readings.push_back(*likely);
  return readings;
}

std::optional<ColumnTimes::ParsedTime> ColumnTimes::read(const Value& value, const Spelling& spelling) const {
  if (!value.is_text() && !value.is_number()) return std::nullopt;
  // A failed reading is slow, so a pattern is not tried on what it cannot match.
  const bool may_match =
      !is_shaped_as_iso(value) || spelling.format.starts_with("%Y") || spelling.format.starts_with("%F");
  if (spelling.pattern && may_match) {
    if (const auto time = time_by(*spelling.pattern, value))
      return ParsedTime{*time, microseconds_in(value, false), &spelling.iso};
  }
  if (const Value number = to_number_or_null(value); !number.is_null()) {
    if (units_.contains(spelling.format)) return read_count(number, spelling.format, spelling.iso);
    if (auto reading = read_likely_count(number)) {
      reading->zone = &spelling.iso;
      return reading;
    }
    if (number == Value::integer(0)) return ParsedTime{Timestamp{}, "", &spelling.iso};
  }
  const auto time = time_by(spelling.iso, value.is_text() ? value : Value::text(to_string(value)));
  if (!time) return std::nullopt;
  return ParsedTime{*time, microseconds_in(value, true), &spelling.iso};
}

std::optional<ColumnTimes::ParsedTime> ColumnTimes::read_count(const Value& number, std::string_view unit,
                                                               const TimeReader& zone) const {
  const auto time = time_by(units_.find(unit)->second, number);
  if (!time) return std::nullopt;
  ParsedTime reading{*time, "", &zone};
  if (*time <= Timestamp{}) return reading;

  std::string digits = Decimal::of(number).plain();
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1).append(6, '0');
  const std::size_t end_of_milliseconds =
      point + 3 - std::ranges::find(epoch_units, unit, &EpochUnit::name)->second_digits;
  // A real that falls just short of a millisecond has been rounded up to it.
  const bool is_cut = digits[end_of_milliseconds - 1] - '0' == time->time_since_epoch().count() % 10;
  const std::string finer = digits.substr(end_of_milliseconds, 3);
  if (is_cut && finer != "000") reading.microseconds = finer;
  return reading;
}

std::optional<ColumnTimes::ParsedTime> ColumnTimes::read_likely_count(const Value& number) const {
  if (number.is_null()) return std::nullopt;
  for (const EpochUnit& unit : epoch_units) {
    const auto time = time_by(units_.find(unit.name)->second, number);
    if (time && is_likely(*time)) return read_count(number, unit.name, zone_);
  }
  return std::nullopt;
}

std::string ColumnTimes::written(const ParsedTime& reading, TimeForm form) {
  const Duration offset = form == TimeForm::instant ? Duration{} : reading.zone->offset_at(reading.time);
  std::string text = to_string(reading.time + offset);
  text.pop_back();
  text += reading.microseconds;
  const std::size_t mark = text.find('T');
  switch (form) {
    case TimeForm::instant: return text + 'Z';
    case TimeForm::local: return text;
    case TimeForm::date: return text.substr(0, mark);
    case TimeForm::time_of_day: return text.substr(mark + 1);
    case TimeForm::time_of_day_with_offset: break;
  }
  const std::int64_t seconds = std::abs(offset / std::chrono::seconds{1});
  return fmt::format("{}{}{:02}:{:02}:{:02}", text.substr(mark + 1), offset < Duration{} ? '-' : '+',
                     seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace tidemark::sinks
