#include "time/pacer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tidemark/error.hpp"

namespace tidemark::detail {

Pacer::Pacer(std::optional<double> speed, std::optional<double> rate) : speed_(speed), rate_(rate) {
  for (const auto& [what, value] : {std::pair{"speed", speed}, {"rate", rate}}) {
    if (value && (std::isnan(*value) || *value <= 0)) {
      throw InvalidPipeline(fmt::format("the {} is {}; give a positive number, or none", what, *value));
    }
  }
}

SteadyTime Pacer::due(std::uint64_t records, Timestamp clock, SteadyTime now) {
  using Seconds = std::chrono::duration<double>;
  if (!start_) start_ = now;
  if (first_clock_ == min_time) first_clock_ = clock;
  const Seconds by_speed = speed_ ? Seconds{clock - first_clock_} / *speed_ : Seconds{};
  const Seconds by_rate{rate_ ? static_cast<double>(records) / *rate_ : 0};
  return after(*start_, std::max(by_speed, by_rate));
}

}  // namespace tidemark::detail
