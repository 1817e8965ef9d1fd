#include <fmt/core.h>

#include "tidemark/detail/interval_join.hpp"
#include "tidemark/stateful.hpp"

namespace tidemark {

void TimerContext::set_timer(std::string_view name, Timestamp due, const TimerOutput& output) {
  if (due > cell_.expiry()) {
    throw Error(
        fmt::format("the timer '{}' is set for {}, after its window expires at {}; set it earlier or raise "
                    "the allowed lateness",
                    name, to_string(due), to_string(cell_.expiry())));
  }
  if (output.time) check_output_time(*output.time);
  set(detail::Domain::event_time, name, {due, output.time.value_or(due), output.holds_watermark});
}

void TimerContext::set_clock_timer(std::string_view name, Timestamp due, const TimerOutput& output) {
  if (output.time) check_output_time(*output.time);
  set(detail::Domain::clock, name, {due, output.time.value_or(time()), output.holds_watermark});
}

void TimerContext::set(detail::Domain domain, std::string_view name, const detail::TimerSetting& setting) {
  if (setting.output_time > cell_.expiry()) {
    throw Error(
        fmt::format("the timer '{}' would emit at {}, after its window expires at {}; give it an earlier "
                    "output time",
                    name, to_string(setting.output_time), to_string(cell_.expiry())));
  }
  cell_.set_timer(domain, name, setting);
}

void TimerContext::check_output_time(Timestamp output_time) const {
  if (output_time < time() || output_time > end_of_global_window) {
    throw Error(
        fmt::format("a call at {} cannot emit at {}; use that time or a later one, or give the timer an "
                    "earlier output time",
                    to_string(time()), to_string(output_time)));
  }
}

}  // namespace tidemark

namespace tidemark::detail {

void check_interval(const Within& within) {
  if (within.from > within.to || within.from < -max_duration || within.to > max_duration) {
    throw InvalidPipeline(
        fmt::format("a join within {} to {} can match nothing; give the lower bound first, and keep both "
                    "under 292,000 years",
                    to_string(within.from), to_string(within.to)));
  }
}

}  // namespace tidemark::detail
