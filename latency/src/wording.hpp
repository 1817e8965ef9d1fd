#pragma once

#include <string>
#include <vector>

#include "tidemark/latency/results.hpp"

namespace tidemark::latency {

using TableRows = std::vector<std::vector<std::string>>;

struct Percentile {
  std::string_view name;
  double share;
};

inline constexpr auto percentiles = std::to_array<Percentile>(
    {{"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"p99.99", 0.9999}, {"max", 1}});

/// The latencies that a sink has samples of.
struct Latency {
  std::string timing;  ///< `early`, `on_time`, `late`, or `record` for what is no pane.
  const Distribution& samples;
};
[[nodiscard]] std::vector<Latency> latencies_of(const SinkResult& sink);

inline constexpr std::string_view floor_name = "floor (a bare timer)";

/// A load in words, by the options that a sweep can vary. A part that does not apply is empty.
enum LoadPart : std::uint8_t { rate, duration, seed, late, late_by, watermark_delay, lateness, part_count };
using LoadParts = std::array<std::string, part_count>;
[[nodiscard]] LoadParts parts_of(const Workload& load);

/// The parts that are not empty, with commas between them.
[[nodiscard]] std::string describe(const LoadParts& parts);
[[nodiscard]] std::string describe(const Workload& load);

/// What became of a run's records, whether it kept up, and whether the machine disturbed it, in a line each.
[[nodiscard]] std::vector<std::string> verdicts_on(const RunResult& run);

/// A heading, and a row for each kind of sample. The first column is text.
[[nodiscard]] TableRows table_of(const RunResult& run);

/// A delay as `--late-by` takes it.
[[nodiscard]] inline std::string spell_delay(const clicks::Delay& delay) {
  const auto* range = std::get_if<clicks::UniformDelay>(&delay);
  if (range == nullptr) return to_string(std::get<clicks::ExponentialDelay>(delay).mean);
  return to_string(range->least) + ".." + to_string(range->most);
}

}  // namespace tidemark::latency
