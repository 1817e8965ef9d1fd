#include "isolation.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "tidemark/driver/supervisor.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/kafka.hpp"
#include "tidemark/jobs/summary.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::latency {
namespace {

jobs::SinkSpec discarding(const jobs::SinkSpec& sink) {
  WriteOptions format = sink.format;
  format.roll = {};
  if (!format.format) format.format = format_of(sink.output);
  // Parquet cannot go to a device.
  if (format.format == Format::parquet) format.format = Format::jsonl;
  format.compression.clear();
  return {.name = sink.name, .from = sink.from, .output = "/dev/null", .format = format};
}

}  // namespace

TemporaryDirectory::TemporaryDirectory(const std::string& prefix) : path_(prefix + "XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr)
    throw Error("cannot make the directory " + prefix + "…: " + io::detail::system_message(errno));
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

jobs::JobSpec isolated(jobs::JobSpec job, bool writes) {
  bool uses_kafka = false;
  for (jobs::SourceSpec& source : job.sources) {
    if (source.bad_output && !source.on_bad) source.on_bad = OnBad::skip;
    source.bad_output = source.record = source.group = std::nullopt;
    source.record_keep.reset();
    uses_kafka = uses_kafka || std::ranges::any_of(source.inputs, is_kafka_uri);
  }
  for (jobs::StepSpec& step : job.steps) step.late_output.reset();
  for (jobs::SinkSpec& sink : job.sinks) {
    if (!writes) sink = discarding(sink);
    uses_kafka = uses_kafka || is_kafka_uri(sink.output);
  }
  if (!uses_kafka) job.kafka = {};
  job.run.engine.speed = job.run.engine.rate = std::nullopt;
  return job;
}

RunSummary run_afresh(Pipeline& pipeline, const jobs::JobSpec& job) {
  RunOptions options = job.run.engine;
  std::optional<TemporaryDirectory> state;
  if (options.state) {
    // Beside the job's own, so that it is on the same disk.
    const std::filesystem::path own =
        std::filesystem::weakly_canonical(std::filesystem::absolute(options.state->directory));
    options.state->directory =
        state.emplace((own.has_filename() ? own : own.parent_path()).string() + ".bench-").path();
    options.state->reset_steps.clear();
  }
  const auto describe = [&pipeline] { return jobs::describe_counts(pipeline.progress()); };
  driver::Supervisor supervisor(pipeline, driver::Progress::redrawn(describe, false));
  options.before_commit = supervisor.commit_gate();
  try {
    return supervisor.run([&] { return pipeline.run(options); });
  } catch (const driver::Signalled& error) {
    throw driver::Signalled(error.signal(), "the benchmark was interrupted");
  }
}

}  // namespace tidemark::latency
