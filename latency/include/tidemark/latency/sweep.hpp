#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tidemark/jobs/job.hpp"
#include "tidemark/latency/results.hpp"

namespace tidemark::latency {

/// What holds for every run.
struct Conditions {
  Duration warm_up{};  ///< Results that are due this early in a run are left out.
  Duration stall{};    ///< How long each sink blocks, a quarter of the way through.
  bool writes = false;
};

/// There is a run for each combination of the lists' values. An empty list stands for its default.
struct Sweep {
  std::vector<double> rates;
  std::vector<Duration> durations;
  std::vector<Duration> watermark_delays;
  std::vector<Duration> latenesses;
  std::optional<double> speed;

  bool generates = false;  ///< Even if the job's input could be replayed.
  std::vector<double> late_shares;
  std::vector<clicks::Delay> late_delays;
  std::vector<std::uint64_t> seeds;
  std::optional<std::int64_t> users;

  Conditions conditions;
  bool probes = true;
};

/// `on_run` hears of each run as it ends. Throws `InvalidPipeline`, or as the job does.
[[nodiscard]] Results run_sweep(jobs::JobSpec job, const Sweep& sweep,
                                const std::function<void(const RunResult&)>& on_run);

}  // namespace tidemark::latency
