#include "limits.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sink_adapters.hpp"
#include "tidemark/io/detail/byte_stream.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/sources/recording.hpp"

// All that a job can ask for and the Flink runner cannot do. Each is refused by name, with a remedy.

namespace tidemark::flink {
namespace {

namespace fs = std::filesystem;
using jobs::Diagnostics;

void lacks(bool is_used, const Diagnostics& diagnostics, std::string_view what, std::string_view remedy) {
  if (is_used) diagnostics.add(fmt::format("the Flink runner has no {}; {}", what, remedy));
}

void lacks_option(bool is_used, const Diagnostics& diagnostics, std::string_view option,
                  std::string_view remedy = "remove it, or use the local runner") {
  lacks(is_used, diagnostics.at(option), fmt::format("--{}", option), remedy);
}

bool is_pipe_or_device(const std::string& path) {
  std::error_code ignored;
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || fs::is_other(path, ignored);
}

bool has_entries(const std::string& directory) {
  std::error_code ignored;
  return fs::directory_iterator(directory, ignored) != fs::directory_iterator();
}

void check_inputs(const std::vector<std::string>& inputs, const Diagnostics& part) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& input = inputs[i];
    const Diagnostics diagnostics = part.at("input", i);
    lacks(input == "-" || is_pipe_or_device(input), diagnostics, "--input from standard input or a pipe",
          "give a file or a topic");
    lacks(jobs::is_in_store(input), diagnostics,
          fmt::format("--input from {}", io::detail::scheme_of(input).name),
          "copy the objects to a disk that all machines share");
    lacks(is_kafka_uri(input) && input.find_first_of("*^") != std::string::npos, diagnostics,
          "--input from topics by pattern", "name the topics");
    lacks(is_recording(input), diagnostics, "--input from a recording", "replay it with the local runner");
  }
}

/// How a run stands to those before and after it.
struct Checkpointing {
  bool has_checkpoints = false;
  bool resumes = false;
};

void check_source(const jobs::SourceSpec& source, Checkpointing checkpointing,
                  const Diagnostics& diagnostics) {
  diagnostics.require(!source.inputs.empty() || !diagnostics.was_read(),
                      "there is nothing to read; give --input");
  check_inputs(source.inputs, diagnostics);
  lacks_option(source.follow, diagnostics, "follow", "send the lines to a topic, and read that");
  for (const std::string& input : source.inputs) {
    const std::string_view remedy = "use the local runner";
    lacks((source.format.format ? source.format.format : format_of(input)) == Format::parquet,
          diagnostics.at("input"), "--input from Parquet", remedy);
    lacks(input.ends_with(".zip"), diagnostics.at("input"), "--input from a zip archive", remedy);
  }
  lacks_option(!source.format.unnest.empty(), diagnostics, "unnest");
  lacks_option(source.changes.has_value(), diagnostics, "changes");
  lacks_option(source.has_envelopes, diagnostics, "envelope");
  lacks_option(source.incremental, diagnostics, "incremental");
  lacks_option(source.record.has_value(), diagnostics, "record");
  lacks_option(source.idle_advance, diagnostics, "idle-advance");
  lacks(source.group && !checkpointing.has_checkpoints, diagnostics.at("group"), "--group without --state",
        "add that, as Flink commits offsets only at a checkpoint");
}

void check_output(const std::string& address, std::string_view option, Checkpointing checkpointing,
                  const Diagnostics& part) {
  if (option != "output" && address == jobs::no_output) return;
  const Diagnostics diagnostics = part.at(option);
  const auto lacks_kind = [&](bool is_used, std::string_view kind, std::string_view remedy) {
    lacks(is_used, diagnostics, fmt::format("--{} to {}", option, kind), remedy);
  };
  lacks_kind(jobs::is_table(address), "a database", "write to a topic or a directory, and load that");
  // Flink's sink for it gives nothing to a launcher that has not seen its earlier output.
  lacks_kind(address == "-" && (checkpointing.has_checkpoints || checkpointing.resumes),
             "standard output in a job with state", "give a topic or a directory");
  if (!jobs::is_file(address) || address == "-" || address == null_device) return;
  lacks_kind(jobs::is_in_store(address), io::detail::scheme_of(address).name,
             "give a directory that all machines share");
  lacks_kind(jobs::implied_format(address) == Format::parquet, "Parquet",
             "write JSON Lines or CSV, or use the local runner");
  lacks_kind(is_pipe_or_device(address), "a pipe or a device", "give a directory, or - for standard output");
  lacks_kind(io::detail::compressor_for(address) != nullptr, "compressed files", "leave out .gz or .zst");

  // Flink only adds files, so the rows of two jobs would be mixed.
  std::error_code ignored;
  if (fs::is_regular_file(address, ignored) || (!checkpointing.resumes && has_entries(address))) {
    diagnostics.add(fmt::format(
        "the Flink runner writes --{} {} as a new directory of parts, and replaces nothing; remove what is "
        "there, or give another path",
        option, address));
  }
}

void check_run(const jobs::RunSpec& run, const Diagnostics& diagnostics) {
  const RunOptions& engine = run.engine;
  const std::string_view instead = "Flink's dashboard and metrics have the counts and the watermarks";
  lacks_option(engine.rate.has_value(), diagnostics, "rate");
  lacks_option(engine.speed.has_value(), diagnostics, "speed");
  lacks_option(engine.threads > 0, diagnostics, "threads", "give the parallelism instead");
  lacks_option(engine.batch_size > 0, diagnostics, "batch-size");
  lacks_option(engine.memory.has_value(), diagnostics, "memory", "all state is in memory, so add machines");
  lacks_option(engine.state && !engine.state->reset_steps.empty(), diagnostics, "reset-step",
               "use new state");
  lacks_option(engine.state && engine.state->standby, diagnostics, "standby",
               "Flink restarts a failed job by itself");
  lacks_option(run.status_every.has_value(), diagnostics, "status-every", instead);
  lacks_option(run.http.has_value(), diagnostics, "http", instead);
  lacks_option(!run.trace.empty(), diagnostics, "trace");
  lacks_option(run.trace_html.has_value(), diagnostics, "trace-html");
}

}  // namespace

void check_limits(const jobs::JobSpec& job, const Settings& settings) {
  const auto& state = job.run.engine.state;
  const Checkpointing checkpointing{
      .has_checkpoints = state.has_value(),
      .resumes = settings.savepoint || (state && has_entries(state->directory))};
  jobs::Mistakes mistakes(job);
  check_run(job.run, {mistakes, "run"});
  for (const jobs::SourceSpec& source : job.sources) {
    const Diagnostics diagnostics = diagnostics_for(source, mistakes);
    check_source(source, checkpointing, diagnostics);
    if (source.bad_output) check_output(*source.bad_output, "bad-output", checkpointing, diagnostics);
  }
  for (const jobs::StepSpec& step : job.steps) {
    const Diagnostics diagnostics = diagnostics_for(step, mistakes);
    for (std::size_t i = 0; i < step.lookups.size(); ++i) {
      check_inputs(step.lookups[i].inputs, diagnostics.at("lookup", i));
      lacks(!step.lookups[i].from.empty(), diagnostics.at("lookup", i).at("from"),
            "lookup in a source or a step", "give the table as files with input, or use the local runner");
    }
    if (const auto& address = step.late_output)
      check_output(*address, "late-output", checkpointing, diagnostics);
  }
  for (const jobs::SinkSpec& sink : job.sinks) {
    const Diagnostics diagnostics = diagnostics_for(sink, mistakes);
    check_output(sink.output, "output", checkpointing, diagnostics);
    lacks(sink.format.format == Format::parquet, diagnostics.at("output-format"), "--output-format parquet",
          "write JSON Lines or CSV, or use the local runner");
    lacks(sink.topic.has_schema(), diagnostics.at("output"), "--output in Avro or Protobuf",
          "write JSON, or use the local runner");
    lacks_option(!sink.topic.headers.empty(), diagnostics, "output-header");
    lacks_option(sink.topic.tombstones, diagnostics, "tombstones");
    lacks_option(!sink.partitions.empty(), diagnostics, "partition-by");
    lacks_option(!sink.format.compression.empty(), diagnostics, "compression");
    lacks_option(!jobs::is_table(sink.output) && sink.table.write == WriteMode::append, diagnostics, "write");
    const std::string_view remedy = "remove it, as each checkpoint begins new files";
    lacks_option(sink.format.roll.size.has_value(), diagnostics, "roll-size", remedy);
    lacks_option(sink.format.roll.every.has_value(), diagnostics, "roll-every", remedy);
  }
  mistakes.raise();
}

void check_drops_have_places(const jobs::JobSpec& job) {
  if (!is_live(job)) return;
  jobs::Mistakes mistakes(job);
  const auto ask = [](std::string_view kind, const Diagnostics& diagnostics) {
    diagnostics.add(fmt::format(
        "on Flink a live job has no place of its own for {0} records; give --{0}-output a topic or a "
        "directory, or --{0}-output none to discard them",
        kind));
  };
  for (const jobs::StepSpec& step : job.steps) {
    const bool has_state =
        step.join || step.dedupe || !step.aggregates.empty() || step.windowing.is_windowed();
    if (has_state && !step.late_output && (!step.top || !step.aggregates.empty()))
      ask("late", diagnostics_for(step, mistakes));
  }
  for (const jobs::SourceSpec& source : job.sources) {
    if (jobs::ResolvedSource(job, source, nullptr).on_bad() == OnBad::skip && !source.bad_output)
      ask("bad", diagnostics_for(source, mistakes));
  }
  mistakes.raise();
}

}  // namespace tidemark::flink
