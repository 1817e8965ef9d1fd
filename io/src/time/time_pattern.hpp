#pragma once

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"
#include "time/zone_abbreviations.hpp"

namespace tidemark::io::detail {

/// Reads times by a strftime pattern. Safe to call from several threads at once.
///
/// A pattern with no year may end with ` from DATE`, and each time then has the year that puts it in the
/// eleven months from there. Without that, times are in 1970 for as long as their year cannot matter.
class TimePattern {
 public:
  /// `field` is for messages. Throws `InvalidPipeline` if the format is not one that can be read.
  TimePattern(std::string field, std::string format, cctz::time_zone zone, Notify notify);

  /// Throws `BadInput` if the value does not fit, and `InvalidPipeline` once the year must be stated.
  [[nodiscard]] Timestamp read(const Value& value);

  /// The span of the times that it has put in 1970.
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  [[nodiscard]] std::optional<Timestamp> parse(const std::string& pattern, const std::string& text) const;
  [[nodiscard]] std::optional<Timestamp> parse_in(cctz::year_t year, const std::string& text) const;
  [[nodiscard]] Timestamp read_from(cctz::civil_day first, const Value& value) const;
  void widen_span(Timestamp time, const Value& value);
  [[noreturn]] void refuse_form(const Value& value) const;
  [[noreturn]] void ask_for_year(const Value& value, std::string_view why) const;

  std::string field_;
  std::string format_;  // Without the date that it is from.
  std::string pattern_;
  std::string pattern_after_year_;
  cctz::time_zone zone_;
  std::optional<ZoneAbbreviations> abbreviations_;  // If one of them tells the offset.
  Notify notify_;
  std::optional<cctz::civil_day> first_day_;
  bool needs_year_ = false;  // It has a month, but no year.
  std::atomic<bool> owes_note_ = false;

  mutable std::mutex span_mutex_;  // For changing the span, or reading both its ends.
  std::atomic<Timestamp> earliest_ = max_time;
  std::atomic<Timestamp> latest_ = min_time;
};

}  // namespace tidemark::io::detail
