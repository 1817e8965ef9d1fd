#include "refuse.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

Windows parse_sliding(std::string_view lengths, Duration offset) {
  const std::size_t slash = lengths.find('/');
  if (slash == std::string_view::npos) {
    refuse("sliding windows need a size and a period, as in sliding:1h/1m for the last hour every minute");
  }
  return sliding(parse_duration(lengths.substr(0, slash)), parse_duration(lengths.substr(slash + 1)), offset);
}

int parse_count(std::string_view text) { return static_cast<int>(parse_integer(text, 1, 100'000)); }

}  // namespace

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
      "or "
      "years:1",
      text);
}

}  // namespace tidemark::jobs
