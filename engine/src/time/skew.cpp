#include "time/skew.hpp"

#include <fmt/core.h>

#include "tidemark/error.hpp"
#include "time/arithmetic.hpp"

namespace tidemark::detail {

void check_skew(const Skew& skew) {
  if (skew.allowed >= Duration{} && skew.allowed <= max_duration) return;
  throw InvalidPipeline(fmt::format("the allowed skew is {}; give 0s or more, and under 292,000 years",
                                    to_string(skew.allowed)));
}

void check_new_time(Timestamp from, Timestamp to, const Skew& skew) {
  if (to < min_time || to > end_of_global_window) {
    throw Error(fmt::format("an event time of {} ms since 1970 passes the ends of time; check its unit",
                            to.time_since_epoch().count()));
  }
  // The longest duration is shorter than all of time, but stands for no limit.
  if (to >= from - skew.allowed || skew.allowed == max_duration) return;
  throw Error(
      fmt::format("an element at {} cannot move back to {}, since the step allows a skew of {}; allow more "
                  "skew, or use a "
                  "later time",
                  to_string(from), to_string(to), to_string(skew.allowed)));
}

void hold_back(std::span<Timestamp> watermarks, const Skew& skew) {
  if (!skew.holds_watermark || skew.allowed == Duration{}) return;
  for (Timestamp& watermark : watermarks) {
    if (watermark > end_of_global_window) continue;
    watermark = skew.allowed == max_duration ? min_time : later(watermark - skew.allowed, min_time);
  }
}

}  // namespace tidemark::detail
