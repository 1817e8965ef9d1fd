#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/source.hpp"
#include "tidemark/summary.hpp"

// What `Pipeline::live_status` gives. The parts marked "measured" need `RunOptions::measure`. With state,
// counts, keys and panes are of all runs, and the rest is of this one.

namespace tidemark {

using Seconds = std::chrono::duration<double>;

struct SplitStatus {
  enum class State : std::uint8_t {
    reading,      ///< It has more to give.
    quiet,        ///< It is read to its end, and holds the watermark until it is idle.
    unconfirmed,  ///< It seems read to its end, but its server does not say so. It cannot go idle.
    idle          ///< It has been quiet for the idle timeout, and holds nothing back.
  };

  std::string name;
  State state = State::reading;
  Timestamp watermark = min_time;
  Seconds unmoved_for{};  ///< Since its watermark last rose.
  Seconds quiet_for{};
};

/// Records by the watermark delay that each needed, so as not to be behind the watermark.
struct LatenessHistogram {
  static constexpr auto bounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({0ms, 10ms, 20ms, 50ms, 100ms, 200ms, 500ms, 1s, 2s, 5s, 10s,
                                    30s, 1min, 2min, 5min, 10min, 30min, 1h,    2h, 6h, 24h});
  }();

  /// Each counts what is over the bound before it and not over its own. The last has no bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  Seconds sum{};
  Duration most{};
  std::uint64_t behind_watermark = 0;  ///< They needed more than the delay in use.
};

struct InputStatus {
  std::string name;
  bool live = false;
  bool batch = false;  ///< Its watermark waits for its end.
  bool ended = false;
  std::optional<Duration> watermark_delay;
  std::optional<Duration> idle_timeout;
  bool idle_advance = false;

  Timestamp watermark = min_time;
  Seconds unmoved_for{};              ///< Since the watermark last rose.
  std::vector<SplitStatus> splits;    ///< Those that have not ended.
  std::optional<std::size_t> holder;  ///< Of `splits`, the one that the watermark waits for.
  std::optional<ReadProgress> progress;
  LatenessHistogram lateness;  ///< Measured. Empty for a batch.
};

/// All measured, but for `counts`.
struct StepStatus {
  StepSummary counts;
  Seconds busy{};                      ///< Summed over threads. A source's decoding is not included.
  Seconds stuck_for{};                 ///< Since it last began or ended a batch, if it is at work on one.
  std::optional<Timestamp> watermark;  ///< At the input of a step that keeps state.
  std::optional<std::uint64_t> keys;   ///< Those that have state, in memory or spilled.

  /// Early, on time and late. They lack the panes of runs by release 0.1.0, which `counts` has.
  std::array<std::uint64_t, 3> panes_by_timing{};
};

/// A record that was late or bad.
struct DropSample {
  std::string step;
  Place place;                     ///< Empty for what an earlier step made.
  std::string bytes;               ///< Up to 64 KiB of the record, if its source keeps that.
  std::string reason;              ///< Of a bad one.
  Timestamp time = min_time;       ///< Of a late one,
  Timestamp watermark = min_time;  ///< and the watermark that it met.
  std::size_t size = 0;            ///< Of the whole record.
};

struct CheckpointStatus {
  std::uint64_t number = 0;  ///< Of the last that is complete, even by an earlier run, or 0.
  Seconds age{};             ///< Of that one, or else of the run.
};

/// A run at one moment. Inputs are as of a tenth of a second ago at most, unless the run is `held_back`.
struct LiveStatus {
  enum class Phase : std::uint8_t { standby, starting, running, finishing, finished, failed };

  Phase phase = Phase::starting;
  Timestamp taken_at;  ///< By the system's clock.
  Seconds uptime{};
  std::size_t threads = 0;

  /// Back-pressure: how long reading has had to wait for later steps, in all and in the present wait.
  Seconds held_back{};
  Seconds held_back_for{};

  RunSummary summary;
  std::vector<InputStatus> inputs;
  std::vector<StepStatus> steps;
  std::vector<DropSample> late_samples;        ///< Measured. The latest eight, in order.
  std::vector<DropSample> bad_samples;         ///< The same.
  std::optional<CheckpointStatus> checkpoint;  ///< If the run has state.
  std::map<std::string, std::uint64_t> counters;
  std::string failure;  ///< Why, if it has failed.
};

}  // namespace tidemark
