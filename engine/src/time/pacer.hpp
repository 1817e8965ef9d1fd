#pragma once

#include <cstdint>
#include <optional>

#include "tidemark/detail/clock.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// Says when each step of a paced run is due. The schedule is fixed by the first step, so a run that falls
/// behind catches up.
class Pacer {
 public:
  /// Throws `InvalidPipeline` if the speed or the rate is given and is not positive.
  Pacer(std::optional<double> speed, std::optional<double> rate);

  [[nodiscard]] bool is_on() const { return speed_ || rate_; }

  /// When the step is due that follows `records` records and moves the processing clock to `clock`.
  SteadyTime due(std::uint64_t records, Timestamp clock, SteadyTime now);

  /// A recorded run's first tick took its clock, at once, from the times of its backlog to the system's. That
  /// leap can be years, and is not waited out.
  void note_tick(Timestamp from, Timestamp to) {
    if (!has_ticked_ && first_clock_ != min_time) first_clock_ += to - from;
    has_ticked_ = true;
  }

 private:
  std::optional<double> speed_;
  std::optional<double> rate_;
  std::optional<SteadyTime> start_;
  Timestamp first_clock_ = min_time;
  bool has_ticked_ = false;
};

}  // namespace tidemark::detail
