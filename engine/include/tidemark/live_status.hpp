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
    reading,  ///< The split has more to give.
    quiet,    ///< The split is read to its end, and holds the watermark until it is idle.
    /// The split seems read to its end, but its server does not say so. It cannot go idle.
    unconfirmed,
    idle  ///< The split has been quiet for the idle timeout, and holds nothing back.
  };

  std::string name;
  State state = State::reading;
  Timestamp watermark = min_time;
  Seconds unmoved_for{};  ///< The time since the split's watermark last rose.
  Seconds quiet_for{};
};

/// Records by the watermark delay that each needed, so as not to be behind the watermark.
struct LatenessHistogram {
  static constexpr auto bounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({0ms, 10ms, 20ms, 50ms, 100ms, 200ms, 500ms, 1s, 2s, 5s, 10s,
                                    30s, 1min, 2min, 5min, 10min, 30min, 1h,    2h, 6h, 24h});
  }();

  /// Each bucket counts what is over the bound before it and not over its own. The last has no bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  Seconds sum{};
  Duration most{};
  std::uint64_t behind_watermark = 0;  ///< The records that needed more than the delay in use.
};

struct InputStatus {
  std::string name;
  bool live = false;
  bool batch = false;  ///< The input is a batch, so its watermark waits for its end.
  bool ended = false;
  std::optional<Duration> watermark_delay;
  std::optional<Duration> idle_timeout;
  bool idle_advance = false;

  Timestamp watermark = min_time;
  Seconds unmoved_for{};            ///< The time since the watermark last rose.
  std::vector<SplitStatus> splits;  ///< The splits that have not ended.
  /// The index in `splits` of the one that the watermark waits for.
  std::optional<std::size_t> holder;
  std::optional<ReadProgress> progress;
  LatenessHistogram lateness;  ///< The histogram is measured, and is empty for a batch.
};

/// The status of one step. All its parts are measured, except `counts`.
struct StepStatus {
  StepSummary counts;
  Seconds busy{};  ///< The time at work, summed over threads. A source's decoding is not included.
  /// The time since the step last began or ended a batch, if it is at work on one.
  Seconds stuck_for{};
  std::optional<Timestamp> watermark;  ///< The watermark at the input of a step that keeps state.
  std::optional<std::uint64_t> keys;   ///< How many keys have state, in memory or spilled.

  /// The counts of early, on-time and late panes. They lack the panes of runs by release 0.1.0, which
  /// `counts` has.
  std::array<std::uint64_t, 3> panes_by_timing{};
};

/// A record that was late or bad.
struct DropSample {
  std::string step;
  Place place;                     ///< The place is empty for an element that an earlier step made.
  std::string bytes;               ///< Up to 64 KiB of the record, if its source keeps that.
  std::string reason;              ///< Why a bad record is bad.
  Timestamp time = min_time;       ///< The event time of a late record.
  Timestamp watermark = min_time;  ///< The watermark that a late record met.
  std::size_t size = 0;            ///< The size of the whole record.
};

struct CheckpointStatus {
  std::uint64_t number = 0;  ///< The last complete checkpoint, even of an earlier run, or 0.
  Seconds age{};             ///< The age of that checkpoint, or else of the run.
};

/// A run at one moment. Inputs are as of a tenth of a second ago at most, unless the run is `held_back`.
struct LiveStatus {
  enum class Phase : std::uint8_t { standby, starting, running, finishing, finished, failed };

  Phase phase = Phase::starting;
  Timestamp taken_at;  ///< The time on the system's clock.
  Seconds uptime{};
  std::size_t threads = 0;

  /// Back-pressure: how long reading has had to wait for later steps, in all and in the present wait.
  Seconds held_back{};
  Seconds held_back_for{};

  RunSummary summary;
  std::vector<InputStatus> inputs;
  std::vector<StepStatus> steps;
  /// The latest eight late records, in order. They are measured.
  std::vector<DropSample> late_samples;
  std::vector<DropSample> bad_samples;         ///< The latest eight bad records, likewise.
  std::optional<CheckpointStatus> checkpoint;  ///< This is set if the run has state.
  std::map<std::string, std::uint64_t> counters;
  std::string failure;  ///< The reason, if the run has failed.
};

}  // namespace tidemark
