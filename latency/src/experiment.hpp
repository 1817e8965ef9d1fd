#pragma once

#include <map>
#include <string>
#include <vector>

#include "generated_clicks.hpp"
#include "schedule.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/latency/results.hpp"
#include "tidemark/latency/sweep.hpp"

namespace tidemark::jobs {
struct Hooks;
}

namespace tidemark::latency {

/// Measures a job under one workload. Each of its sources is a recording, unless the load is generated.
///
/// A first run, unpaced, notes the stream's clock at each step. The same input always gives the same steps,
/// so a timed run can tell when a result was due from its step alone, and carries nothing else along.
class Experiment {
 public:
  /// For a replay, either the rate or the speed is zero in `load`, and follows from the other.
  Experiment(jobs::JobSpec job, const Workload& load);

  [[nodiscard]] RunResult measure(const Conditions& conditions) const;

  /// Plays the same input at a few paces below that of an unpaced run, until one is sustained.
  [[nodiscard]] std::optional<double> highest_rate() const;

 private:
  struct Outcome;

  void generate(const ClickSettings& click_settings);
  void schedule_sources();
  void dry_run();
  [[nodiscard]] Seconds length(double speed) const { return Seconds{end_ - stream_start_} / speed; }
  [[nodiscard]] Timestamp after(Seconds time, double speed) const;

  [[nodiscard]] Outcome play(const jobs::JobSpec& job, double speed, const Conditions& conditions,
                             jobs::Hooks hooks) const;

  jobs::JobSpec job_;
  Workload load_;
  std::map<std::string, GeneratedClicks> generated_;  // By source, as are the schedules.
  std::map<std::string, Schedule> schedules_;
  Timestamp stream_start_ = max_time;
  Timestamp end_ = min_time;
  std::vector<Timestamp> steps_;
  RecordCounts records_;
  std::uint64_t read_ = 0;
};

}  // namespace tidemark::latency
