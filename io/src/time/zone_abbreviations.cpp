#include "time/zone_abbreviations.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tidemark::io::detail {
namespace {

constexpr auto names_of_utc = std::to_array<std::string_view>({"UTC", "GMT", "Z"});

}  // namespace

ZoneAbbreviations::ZoneAbbreviations(cctz::time_zone zone) : zone_(zone) {
  const auto add = [this](std::string_view name) {
    if (std::ranges::count(all_, name) == 0) all_.emplace_back(name);
  };
  auto time = cctz::convert(cctz::civil_second(2100), zone);
  add(zone.lookup(time).abbr);
  for (cctz::time_zone::civil_transition change; zone.prev_transition(time, &change);) {
    time = std::min(zone.lookup(change.to).trans, time - cctz::seconds{1});
    add(zone.lookup(time - cctz::seconds{1}).abbr);
  }
  for (const std::string_view name : names_of_utc) add(name);
}

std::optional<std::chrono::seconds> ZoneAbbreviations::offset_of(const std::string& abbreviation,
                                                                 cctz::civil_second local) const {
  if (std::ranges::count(names_of_utc, abbreviation) > 0) return std::chrono::seconds{0};
  const cctz::time_zone::civil_lookup readings = zone_.lookup(local);
  for (const auto time : {readings.pre, readings.post}) {
    if (const auto shown = zone_.lookup(time); shown.abbr == abbreviation)
      return std::chrono::seconds{shown.offset};
  }
  return std::nullopt;
}

}  // namespace tidemark::io::detail
