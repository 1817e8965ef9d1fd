#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tidemark/time.hpp"

namespace cctz {
class time_zone;
}

namespace tidemark::io::detail {

/// From the longest to the shortest.
enum class CalendarUnit : std::uint8_t { year, month, day, hour, minute };

/// The clocks of a time zone. Safe on several threads at once.
class Zone {
 public:
  /// As in `TimeOptions::zone`. Throws `InvalidPipeline` if there is none of that name.
  explicit Zone(const std::string& name);

  [[nodiscard]] const cctz::time_zone& rules() const { return *rules_; }
  [[nodiscard]] bool is_utc() const { return is_utc_; }

  /// When its clocks show what those of UTC do at `shown`. A repeated or skipped time takes the offset from
  /// before the change.
  [[nodiscard]] Timestamp when_showing(Timestamp shown) const;

  /// From when on its clocks never again show the year, the month or the like that they do at `time`.
  [[nodiscard]] Timestamp end_of(CalendarUnit unit, Timestamp time) const;

  /// By a strftime pattern.
  [[nodiscard]] std::string format(const std::string& pattern, Timestamp time) const;

 private:
  std::shared_ptr<const cctz::time_zone> rules_;
  bool is_utc_;
};

}  // namespace tidemark::io::detail
