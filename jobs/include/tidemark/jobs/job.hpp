#pragma once

#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/jobs/kafka.hpp"
#include "tidemark/jobs/option.hpp"
#include "tidemark/jobs/windowing.hpp"
#include "tidemark/read_options.hpp"
#include "tidemark/run_options.hpp"

// A job as users describe it. Each member has an option of nearly the same name, whose help says what it
// means.

namespace tidemark {
class Pipeline;
}

namespace tidemark::jobs {

struct SourceSpec {
  std::vector<std::string> inputs;
  bool follow = false;
  FormatOptions format;
  std::string schema_registry;  ///< It may hold a password.
  std::string avro_key_schema;  ///< The text of the file.
  std::optional<std::string> time;
  std::string time_format;
  std::string zone = "UTC";
  std::optional<std::string> arrival;
  std::optional<std::string> arrival_format;
  std::optional<Duration> watermark_delay;
  std::optional<Duration> max_future = ReadPolicy{}.max_future;
  std::optional<std::string> time_range;
  std::optional<OnBad> on_bad;
  std::optional<Duration> idle_timeout = ReadPolicy{}.idle_timeout;
  bool idle_advance = false;
  std::optional<std::string> start;
  std::optional<std::string> stop;
  std::optional<std::string> group;
  std::optional<std::string> record;
  std::optional<Duration> record_keep;
};

struct StepSpec {
  std::optional<std::string> where;
  std::optional<std::string> dedupe;
  std::optional<Duration> dedupe_within;
  std::vector<std::string> keys;
  WindowingSpec windowing;
  std::vector<std::string> aggregates;
  std::optional<std::string> having;
  std::optional<std::size_t> top;
  std::optional<std::string> by;
};

struct SinkSpec {
  std::string output = "-";
  WriteOptions format;
  std::vector<std::string> keys;  ///< `output-key`.
  std::optional<std::string> late_output;
  std::optional<std::string> bad_output;
};

struct RunSpec {
  RunOptions engine;
  std::optional<double> max_dropped;
  std::optional<std::string> summary;
  std::stop_token interrupted;  ///< Request it after `stop` or `drain`, to end a wait for a schema registry.
};

struct JobSpec {
  SourceSpec source;
  StepSpec step;
  SinkSpec sink;
  KafkaSpec kafka;
  RunSpec run;
};

[[nodiscard]] Options options(SourceSpec& spec);
[[nodiscard]] Options options(StepSpec& spec);  ///< With those of its windowing.
[[nodiscard]] Options options(SinkSpec& spec);
[[nodiscard]] Options options(RunSpec& spec);
[[nodiscard]] Options state_options(RunSpec& spec);

/// Whether the input goes on until the run is interrupted.
[[nodiscard]] bool is_live(const SourceSpec& source);

/// Adds the job's steps to `pipeline`, which then needs nothing of `job`. It may read the start of an input
/// file to learn the names of its fields, and it writes nothing. `job.run.engine.on_notice` hears its
/// warnings, perhaps on several threads at once. Throws `InvalidPipeline`.
void build(const JobSpec& job, Pipeline& pipeline);

/// Runs a pipeline that was built from a job, and writes the summary if `spec` asks for it. Fails as
/// `Pipeline::run` does, and with `Error` if more records were dropped than `spec` allows, or all were bad.
RunSummary run(Pipeline& pipeline, const RunSpec& spec);

}  // namespace tidemark::jobs
