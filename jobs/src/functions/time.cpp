#include "functions/time.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/conversions.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/time_reader.hpp"

namespace tidemark::jobs {
namespace {

cctz::time_zone zone_named(const std::string& name) { return io::detail::Zone(name).rules(); }

/// A time as the clocks of a zone show it.
struct Local {
  Local(Timestamp instant, const cctz::time_zone& its_zone)
      : time(instant),
        zone(its_zone),
        second(zone.lookup(std::chrono::floor<cctz::seconds>(instant)).cs),
        day(second) {}

  [[nodiscard]] std::int64_t milliseconds() const {
    return (time - std::chrono::floor<cctz::seconds>(time)).count();
  }
  [[nodiscard]] int weekday() const { return static_cast<int>(cctz::get_weekday(day)); }  ///< From Monday, 0.
  [[nodiscard]] cctz::civil_day monday() const { return day - weekday(); }
  [[nodiscard]] int quarter() const { return (day.month() + 2) / 3; }

  [[nodiscard]] Timestamp start_of(cctz::civil_second start) const { return cctz::convert(start, zone); }

  /// Goes back by the clock in hand, so that the two runs of an hour that repeats stay apart.
  [[nodiscard]] Timestamp back_to(cctz::civil_second start) const {
    return std::chrono::floor<cctz::seconds>(time) - cctz::seconds{second - start};
  }

  Timestamp time;
  const cctz::time_zone& zone;
  cctz::civil_second second;
  cctz::civil_day day;
};

struct TimePart {
  std::string_view name;
  std::int64_t (*number)(const Local&);
  Timestamp (*start)(const Local&);  ///< Null if nothing is truncated to it.
};

constexpr auto time_parts = std::to_array<TimePart>({
    {"year", [](const Local& t) -> std::int64_t { return t.day.year(); },
     [](const Local& t) { return t.start_of(cctz::civil_year{t.day}); }},
    {"quarter", [](const Local& t) -> std::int64_t { return t.quarter(); },
     [](const Local& t) { return t.start_of(cctz::civil_month{t.day.year(), 3 * t.quarter() - 2}); }},
    {"month", [](const Local& t) -> std::int64_t { return t.day.month(); },
     [](const Local& t) { return t.start_of(cctz::civil_month{t.day}); }},
    // ISO 8601 gives a week to the year that has its Thursday.
    {"week", [](const Local& t) -> std::int64_t { return (cctz::get_yearday(t.monday() + 3) + 6) / 7; },
     [](const Local& t) { return t.start_of(t.monday()); }},
    {"day", [](const Local& t) -> std::int64_t { return t.day.day(); },
     [](const Local& t) { return t.start_of(t.day); }},
    {"hour", [](const Local& t) -> std::int64_t { return t.second.hour(); },
     [](const Local& t) { return t.back_to(cctz::civil_hour{t.second}); }},
    {"minute", [](const Local& t) -> std::int64_t { return t.second.minute(); },
     [](const Local& t) { return t.back_to(cctz::civil_minute{t.second}); }},
    {"second", [](const Local& t) -> std::int64_t { return t.second.second(); },
     [](const Local& t) { return t.back_to(t.second); }},
    {"millisecond", [](const Local& t) { return std::int64_t{1000} * t.second.second() + t.milliseconds(); },
     [](const Local& t) { return t.time; }},
    {"dayofweek", [](const Local& t) -> std::int64_t { return (t.weekday() + 1) % 7; }, nullptr},
    {"dow", [](const Local& t) -> std::int64_t { return (t.weekday() + 1) % 7; }, nullptr},
    {"isodow", [](const Local& t) -> std::int64_t { return t.weekday() + 1; }, nullptr},
    {"dayofyear", [](const Local& t) -> std::int64_t { return cctz::get_yearday(t.day); }, nullptr},
    {"doy", [](const Local& t) -> std::int64_t { return cctz::get_yearday(t.day); }, nullptr},
});

/// A plural names it too.
const TimePart& part_named(std::string_view written, bool to_truncate) {
  const std::string name = ascii_lower(written);
  std::vector<std::string> names;
  for (const TimePart& part : time_parts) {
    if (to_truncate && part.start == nullptr) continue;
    if (name == names.emplace_back(part.name) || name == names.back() + 's') return part;
  }
  refuse("\"{}\" is not such a part of a time; {}", written, suggest_name(name, names));
}

template <class Result>
Expression of_local_time(Type type, Result (*compute)(const Local&), const Expression& times,
                         const std::string& zone_name) {
  return mapped(
      type,
      [compute, zone = zone_named(zone_name)](const Value& time) { return compute({time.as_time(), zone}); },
      as_time(times, zone_name));
}

Expression epoch_seconds(const Expression& times, const std::string& zone) {
  return mapped(
      Type::number,
      [](const Value& time) { return Value::real(static_cast<double>(time.as_integer()) / 1000); },
      as_time(times, zone));
}

Expression named_part(const Call& call) {
  return of_local_time(Type::number, part_named(call.syntax.name, false).number, call.arguments[0],
                       call.zone);
}

Expression date_part(const Call& call) {
  const std::string_view part = call.literal_text(0, "part");
  if (ascii_lower(part) == "epoch") return epoch_seconds(call.arguments[1], call.zone);
  return of_local_time(Type::number, part_named(part, false).number, call.arguments[1], call.zone);
}

Expression date_trunc(const Call& call) {
  return of_local_time(Type::any, part_named(call.literal_text(0, "part"), true).start, call.arguments[1],
                       call.zone);
}

Expression epoch_ms(const Call& call) {
  const Expression& values = call.arguments[0];
  const auto convert = [read_number = TimeReader(values.field(), {"ms"}),
                        read_text = TimeReader(values.field(), {"iso", call.zone})](const Value& value) {
    if (is_missing(value)) return Value{};
    if (!to_number_or_null(value).is_null()) return Value::time(read_number(value));
    return Value::integer(read_text(value).time_since_epoch().count());
  };
  return mapped(Type::any, convert, values);
}

Expression read_time(const Call& call) {
  return as_time(call.arguments[0], call.zone,
                 call.arguments.size() == 2 ? call.literal_text(1, "format") : "")
      .named({});
}

Expression format_time(const Call& call) {
  const auto format = [pattern = std::string(call.literal_text(1, "pattern")), zone = zone_named(call.zone)](
                          const Value& time) { return cctz::format(pattern, time.as_time(), zone); };
  return mapped(Type::text, format, as_time(call.arguments[0], call.zone));
}

constexpr auto time_table = std::to_array<Function>({
    {"time", 1, 2, read_time, "time(shipped, '%d.%m.%Y')", "the time that text or a number spells"},
    {"format_time", 2, 2, format_time, "format_time(window_start, '%Y-%m-%d')", "the time as text"},
    {"date_trunc", 2, 2, date_trunc, "date_trunc('day', _time)", "the start of that part of the time"},
    {"date_part", 2, 2, date_part, "date_part('hour', _time)", "that part of the time, as a number"},
    {"extract", 2, 2, date_part, "extract(hour from _time)", "that part of the time, as a number"},
    {"year", 1, 1, named_part, "year(_time)", "the year"},
    {"quarter", 1, 1, named_part, "quarter(_time)", "the quarter, from 1"},
    {"month", 1, 1, named_part, "month(_time)", "the month, from 1"},
    {"week", 1, 1, named_part, "week(_time)", "the week of the year, as in ISO 8601"},
    {"day", 1, 1, named_part, "day(_time)", "the day of the month"},
    {"dayofweek", 1, 1, named_part, "dayofweek(_time)", "the day of the week, from 0 for Sunday"},
    {"isodow", 1, 1, named_part, "isodow(_time)", "the day of the week, from 1 for Monday"},
    {"dayofyear", 1, 1, named_part, "dayofyear(_time)", "the day of the year, from 1"},
    {"hour", 1, 1, named_part, "hour(_time)", "the hour of the day"},
    {"minute", 1, 1, named_part, "minute(_time)", "the minute of the hour"},
    {"second", 1, 1, named_part, "second(_time)", "the second of the minute"},
    {"millisecond", 1, 1, named_part, "millisecond(_time)", "the millisecond of the minute"},
    {"epoch", 1, 1, [](const Call& call) { return epoch_seconds(call.arguments[0], call.zone); },
     "epoch(_time)", "the seconds since 1970"},
    {"epoch_ms", 1, 1, epoch_ms, "epoch_ms(_time)",
     "a time's milliseconds since 1970, or the time of such a number"},
});

}  // namespace

Expression start_of_day(const Expression& times, const std::string& zone) {
  return of_local_time(Type::any, part_named("day", true).start, times, zone);
}

std::span<const Function> time_functions() { return time_table; }

}  // namespace tidemark::jobs
