#include "tidemark/io/detail/zone.hpp"

#include <cctz/time_zone.h>
#include <re2/re2.h>

#include <algorithm>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "time/iso.hpp"

namespace tidemark::io::detail {
namespace {

cctz::time_zone load_zone(const std::string& name) {
  if (const auto offset = parse_offset(name)) return cctz::fixed_time_zone(*offset);
  // cctz would also take a file's path, or the machine's own zone.
  const bool is_name = RE2::FullMatch(name, R"([A-Z][\w+-]*(/[\w+-]+)*)");
  cctz::time_zone zone;
  if (is_name && cctz::load_time_zone(name, &zone)) return zone;
  throw InvalidPipeline(advice(
      "there is no time zone {}; give --timezone a name such as Europe/Paris or an offset such as +01:00",
      in_quotes(name)));
}

cctz::civil_second next_after(cctz::civil_second now, CalendarUnit unit) {
  switch (unit) {
    case CalendarUnit::year: return cctz::civil_year{now} + 1;
    case CalendarUnit::month: return cctz::civil_month{now} + 1;
    case CalendarUnit::day: return cctz::civil_day{now} + 1;
    case CalendarUnit::hour: return cctz::civil_hour{now} + 1;
    default: return cctz::civil_minute{now} + 1;
  }
}

}  // namespace

Zone::Zone(const std::string& name)
    : rules_(std::make_shared<cctz::time_zone>(load_zone(name))), is_utc_(name == "UTC") {}

Timestamp Zone::when_showing(Timestamp shown) const {
  if (is_utc_) return shown;
  const auto second = std::chrono::floor<cctz::seconds>(shown);
  return rules_->lookup(cctz::convert(second, cctz::utc_time_zone())).pre + (shown - second);
}

Timestamp Zone::end_of(CalendarUnit unit, Timestamp time) const {
  const cctz::civil_second next =
      next_after(cctz::convert(std::chrono::floor<cctz::seconds>(time), *rules_), unit);
  // Its last second may come twice, where the first of the next does not tell which time is meant.
  const cctz::time_zone::civil_lookup last = rules_->lookup(next - 1);
  return last.kind == cctz::time_zone::civil_lookup::SKIPPED ? last.trans : last.post + cctz::seconds{1};
}

std::string Zone::format(const std::string& pattern, Timestamp time) const {
  return cctz::format(pattern, time, *rules_);
}

}  // namespace tidemark::io::detail
