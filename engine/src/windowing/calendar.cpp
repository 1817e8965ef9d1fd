#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/core.h>

#include "tidemark/error.hpp"
#include "tidemark/windows.hpp"
#include "time/arithmetic.hpp"

namespace tidemark {
namespace {

using namespace std::chrono_literals;

struct CalendarPeriod {
  std::string_view name;
  std::int64_t days;    ///< The unit's length in days, or zero.
  std::int64_t months;  ///< The unit's length in months, or zero.
  cctz::civil_day anchor;
};

class CalendarWindows final : public WindowFunction {
 public:
  CalendarWindows(const CalendarPeriod& unit, int count, Calendar calendar)
      : unit_(unit), count_(count), calendar_(std::move(calendar)) {
    if (count < 1 || count > 100'000) {
      throw InvalidPipeline(
          fmt::format("a window cannot last {} {}; give a count from 1 to 100000", count, unit.name));
    }
    const Duration shortest = 24h * (unit.days + unit.months / 12 * 365 + unit.months % 12 * 28) * count;
    if (calendar_.offset < 0s || calendar_.offset >= shortest) {
      throw InvalidPipeline(
          fmt::format("the window's offset is {}; give one from 0s up to, but not including, {}",
                      to_string(calendar_.offset), to_string(shortest)));
    }
    // cctz would take "localtime" as the machine's zone, and the output would depend on the machine.
    if (calendar_.zone == "localtime" || !cctz::load_time_zone(calendar_.zone, &zone_)) {
      throw InvalidPipeline(
          fmt::format("there is no time zone '{}'; give a name from the tz database, such as Europe/Vienna",
                      calendar_.zone));
    }
  }

  void assign(Timestamp time, std::vector<Window>& windows) const override {
    // The offset and the zone's jumps can put the estimate a window out.
    std::int64_t index = estimate(time);
    Window window{start_of(index), start_of(index + 1)};
    while (time < window.start) window = {start_of(--index), window.start};
    while (time >= window.end) window = {window.end, start_of(++index + 1)};
    windows.push_back(window);
  }

  [[nodiscard]] std::string_view zone() const override { return calendar_.zone; }

  [[nodiscard]] std::optional<Timestamp> latest_end(Timestamp time) const override {
    std::vector<Window> windows;
    assign(time, windows);
    return windows.back().end;
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{}:{} in {}{}", unit_.name, count_, calendar_.zone,
                       calendar_.offset == 0s ? "" : " offset by " + to_string(calendar_.offset));
  }

 private:
  [[nodiscard]] std::int64_t estimate(Timestamp time) const {
    const cctz::civil_second wall = cctz::convert(std::chrono::floor<cctz::seconds>(time), zone_);
    if (unit_.days != 0)
      return detail::floor_divide(cctz::civil_day{wall} - unit_.anchor, unit_.days * count_);
    return detail::floor_divide(cctz::civil_month{wall} - cctz::civil_month{unit_.anchor},
                                unit_.months * count_);
  }

  [[nodiscard]] Timestamp start_of(std::int64_t index) const {
    const cctz::civil_day day =
        cctz::civil_day{cctz::civil_month{unit_.anchor} + index * count_ * unit_.months} +
        (unit_.anchor.day() - 1) + index * count_ * unit_.days;
    const cctz::civil_second wall = cctz::civil_second{day} + calendar_.offset / 1s;
    return cctz::convert(wall, zone_) + calendar_.offset % 1s;
  }

  CalendarPeriod unit_;
  int count_;
  Calendar calendar_;
  cctz::time_zone zone_;
};

}  // namespace

Windows calendar_days(int count, const Calendar& calendar) {
  return std::make_shared<CalendarWindows>(CalendarPeriod{"days", 1, 0, cctz::civil_day{}}, count, calendar);
}

Windows calendar_weeks(int count, const Calendar& calendar) {
  return std::make_shared<CalendarWindows>(CalendarPeriod{"weeks", 7, 0, cctz::civil_day{1969, 12, 29}},
                                           count, calendar);
}

Windows calendar_months(int count, const Calendar& calendar) {
  return std::make_shared<CalendarWindows>(CalendarPeriod{"months", 0, 1, cctz::civil_day{}}, count,
                                           calendar);
}

Windows calendar_years(int count, const Calendar& calendar) {
  return std::make_shared<CalendarWindows>(CalendarPeriod{"years", 0, 12, cctz::civil_day{}}, count,
                                           calendar);
}

}  // namespace tidemark
