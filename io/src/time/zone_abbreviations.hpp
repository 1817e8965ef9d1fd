#pragma once

#include <cctz/time_zone.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tidemark::io::detail {

/// An abbreviation such as `CST` names several offsets in the world, but one in a given zone at a given time.
class ZoneAbbreviations {
 public:
  explicit ZoneAbbreviations(cctz::time_zone zone);

  /// Those that the zone has had, the latest first, and then those of UTC.
  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

  /// Nothing unless the abbreviation is UTC's, or the zone's clocks showed that time under it.
  [[nodiscard]] std::optional<std::chrono::seconds> offset_of(const std::string& abbreviation,
                                                              cctz::civil_second local) const;

 private:
  cctz::time_zone zone_;
  std::vector<std::string> all_;
};

}  // namespace tidemark::io::detail
