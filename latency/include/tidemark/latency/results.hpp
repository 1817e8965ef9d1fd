#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/element.hpp"
#include "tidemark/sources/clicks.hpp"

namespace tidemark::latency {

/// Samples of a time in seconds, all kept, so that percentiles are exact.
class Distribution {
 public:
  Distribution() = default;
  explicit Distribution(std::vector<float> samples);

  [[nodiscard]] std::size_t count() const { return sorted_.size(); }

  /// The least sample that `share` of them do not exceed. There must be one.
  [[nodiscard]] double at(double share) const;

 private:
  std::vector<float> sorted_;
};

/// The settings of a generated stream of clicks.
struct ClickSettings {
  double late = 0;
  clicks::Delay late_by;
  std::uint64_t seed = 1;
  std::int64_t users = 0;
};

/// The load that one run is put under.
struct Workload {
  double rate = 0;   ///< Records in a second, on average.
  double speed = 1;  ///< Seconds of the stream in a second.
  Duration duration{};
  std::optional<Duration> watermark_delay;      ///< By default each source's own.
  std::optional<Duration> lateness;             ///< By default each step's own.
  std::optional<ClickSettings> click_settings;  ///< None for a replay.
};

/// The records that reached the job's steps, by how punctual they were.
struct RecordCounts {
  std::uint64_t on_time = 0;
  std::uint64_t late = 0;  ///< Behind the watermark, but kept.
  std::uint64_t dropped = 0;

  [[nodiscard]] std::uint64_t all() const { return on_time + late + dropped; }
  [[nodiscard]] double share(std::uint64_t part) const {
    return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(all());
  }
};

struct SinkResult {
  std::string name;
  std::array<Distribution, 4> latencies;  ///< By `Timing`.
  Distribution wait;                      ///< In the stream's time.
};

/// What a bare timer saw of the machine during a run.
struct Floor {
  Distribution lateness;
  bool disturbed = false;
};

struct RunResult {
  Workload load;
  RecordCounts records;
  double lag = 0;  ///< In seconds: `SourceLag::least_lag` of the worst source.
  bool sustained = false;
  Floor floor;
  std::vector<SinkResult> sinks;
};

struct Results {
  std::vector<std::string> steps;  ///< The job, in a line for each step.
  std::vector<RunResult> runs;
  /// The highest rate that was sustained, in a run or a probe.
  std::optional<double> highest_rate;
};

// The results as `tidemark bench` prints and writes them.
[[nodiscard]] std::string to_text(const RunResult& run);
[[nodiscard]] std::string to_json(const Results& results);
[[nodiscard]] std::string to_html(const Results& results);
[[nodiscard]] std::string describe_highest_rate(const Results& results);

}  // namespace tidemark::latency
