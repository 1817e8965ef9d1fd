#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tidemark/detail/clock.hpp"
#include "tidemark/io/change_options.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/jobs/connections.hpp"
#include "tidemark/jobs/mistake.hpp"
#include "tidemark/jobs/option.hpp"
#include "tidemark/jobs/output.hpp"
#include "tidemark/jobs/windowing.hpp"
#include "tidemark/outline.hpp"
#include "tidemark/read_options.hpp"
#include "tidemark/run_options.hpp"

// A job as users describe it. Each member has an option of nearly the same name, whose help says what it
// means.

namespace tidemark {
class Pipeline;
}

namespace tidemark::jobs {

// What only a program can give a job: see `hooks.hpp`.
struct UserFunction;
struct Supplier;

struct SourceSpec {
  std::string name;
  std::vector<std::string> inputs;
  std::shared_ptr<const Supplier> supplier;
  bool follow = false;
  bool skip_lost = false;
  bool incremental = false;
  FormatOptions format;
  std::string schema_registry;  ///< It may hold a password.
  std::string avro_key_schema;  ///< The text of the file.
  std::string proto;            ///< A descriptor set.
  std::string proto_message;
  std::string proto_key_message;
  std::optional<std::string> time;
  std::string time_format;
  std::string zone = "UTC";
  std::optional<std::string> arrival;
  std::optional<std::string> arrival_format;
  std::optional<Duration> watermark_delay;
  std::optional<Duration> max_future = ReadPolicy{}.max_future;
  std::optional<std::string> time_range;
  std::optional<OnBad> on_bad;
  std::optional<std::string> bad_output;
  std::optional<Duration> idle_timeout = ReadPolicy{}.idle_timeout;
  bool idle_advance = false;
  std::optional<std::string> start;
  std::optional<std::string> stop;
  std::optional<std::string> group;
  std::optional<std::string> record;
  std::optional<Duration> record_keep;
  std::optional<ChangeFormat> changes;
  std::vector<std::string> primary_key;
  bool has_envelopes = false;  ///< `envelope`.
};

struct JoinSpec {
  enum class Type : std::uint8_t { inner, left };

  std::string left;
  std::string right;
  std::vector<std::string> on;
  std::vector<Duration> within;
  Type type = Type::inner;
};

struct LookupSpec {
  std::vector<std::string> inputs;
  FormatOptions format;
  std::vector<std::string> on;
  std::string prefix;
  std::string from;
  std::vector<std::string> columns;
  std::shared_ptr<const Supplier> supplier;
};

struct StepSpec {
  std::string name;
  std::vector<std::string> from;
  std::optional<JoinSpec> join;
  std::shared_ptr<const UserFunction> function;
  std::vector<std::string> explode;
  std::vector<LookupSpec> lookups;
  std::vector<std::string> derive;
  std::optional<std::string> where;
  std::optional<std::string> dedupe;
  std::optional<Duration> dedupe_within;
  std::vector<std::string> keys;
  WindowingSpec windowing;
  std::vector<std::string> aggregates;
  bool empty_windows = false;
  std::optional<std::string> having;
  std::optional<std::size_t> top;
  std::optional<std::string> by;
  std::vector<std::string> select;
  std::optional<std::string> late_output;
};

struct SinkSpec {
  std::string name;
  std::vector<std::string> from;
  std::string output = "-";
  WriteOptions format;
  std::vector<std::string> keys;  ///< `output-key`.
  std::vector<std::string> partitions;
  TableSpec table;
  TopicSpec topic;
};

struct RunSpec {
  RunOptions engine;
  std::optional<double> max_dropped;
  std::optional<std::string> summary;
  bool drain = false;
  bool sets_checkpoint_every = false;
  bool sets_status = false;
  std::optional<Duration> status_every;  ///< If `sets_status`. Nothing means never.
  std::optional<std::string> http;
  std::vector<std::string> trace;  ///< A value for each field of the key.
  std::optional<std::string> trace_html;
  std::stop_token interrupted;  ///< Request it after `stop` or `drain`, to end a wait for a server.
  /// The clock for ages such as `--start -7d`, and for how often warnings repeat. It must outlive the run.
  const tidemark::detail::Clock* clock = &tidemark::detail::real_clock();
};

/// A graph, whose steps and sinks name the sources and steps that they read.
struct JobSpec {
  std::vector<SourceSpec> sources;
  std::vector<StepSpec> steps;
  std::vector<SinkSpec> sinks;
  KafkaSpec kafka;
  GoogleSpec google;
  S3Connection s3;
  RunSpec run;

  /// The job's file. Without one, messages speak of flags, and the pipeline's steps are named for what they
  /// do.
  std::optional<JobFile> file;
};

/// What flags fill in: one source, which one step shapes for one sink.
[[nodiscard]] JobSpec single_step_job();

[[nodiscard]] Options options(SourceSpec& spec);
[[nodiscard]] Options options(StepSpec& spec);  ///< With those of its windowing.
[[nodiscard]] Options options(SinkSpec& spec);

// Only job files have these.
[[nodiscard]] Options options(JoinSpec& spec);
[[nodiscard]] Options options(LookupSpec& spec);
[[nodiscard]] Option from_option(std::vector<std::string>& from);

/// The options of the job as a whole. A job file has them under `run`, where flags override them.
[[nodiscard]] std::vector<OptionGroup> job_options(JobSpec& job);
[[nodiscard]] Options options(JobSpec& job);  ///< All those groups' options, in one list.

/// Gives options the defaults that depend on others, once all are set.
void settle_defaults(JobSpec& job);

/// Whether the input goes on until the run is interrupted.
[[nodiscard]] bool is_live(const SourceSpec& source);
[[nodiscard]] bool is_live(const JobSpec& job);

/// Whether it keeps late and bad records unasked, as a job does that is live or incremental.
[[nodiscard]] bool keeps_drops(const JobSpec& job);

/// Adds the job's steps to `pipeline`, which then needs nothing of `job`. It reads the tables of lookups, and
/// perhaps the start of an input file to learn the names of its fields. It writes nothing.
/// `job.run.engine.on_notice` hears its warnings, perhaps on several threads at once. Throws `InvalidJob`.
void build(const JobSpec& job, Pipeline& pipeline);

/// Runs a pipeline that was built from a job, and writes the summary if `spec` asks for it. Fails as
/// `Pipeline::run` does, and with `Error` if more records were dropped than `spec` allows, or all were bad.
RunSummary run(Pipeline& pipeline, const RunSpec& spec);

/// The outline of the job's pipeline, with each condition in the step that tests it. That is often the
/// source, which drops records as it decodes them. Throws as `build` does.
[[nodiscard]] Outline outline_of(const JobSpec& job);

}  // namespace tidemark::jobs
