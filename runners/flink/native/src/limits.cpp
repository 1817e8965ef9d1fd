#include "limits.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "blame.hpp"
#include "origin.hpp"
#include "outlets.hpp"
#include "spec/addresses.hpp"
#include "tidemark/io/detail/schemes.hpp"
#include "tidemark/io/detail/transform.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/sources/recording.hpp"

namespace tidemark::flink {
namespace {

namespace fs = std::filesystem;
using jobs::Blame;

void lacks(bool is_used, const Blame& blame, std::string_view what, std::string_view remedy) {
  if (is_used) blame.add(fmt::format("the Flink runner has no {}; {}", what, remedy));
}

void lacks_option(bool is_used, const Blame& blame, std::string_view option,
                  std::string_view remedy = "remove it, or use the local runner") {
  lacks(is_used, blame.at(option), fmt::format("--{}", option), remedy);
}

bool is_pipe_or_device(const std::string& path) {
  std::error_code ignored;
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || fs::is_other(path, ignored);
}

bool has_entries(const std::string& directory) {
  std::error_code ignored;
  return fs::directory_iterator(directory, ignored) != fs::directory_iterator();
}

void check_inputs(const std::vector<std::string>& inputs, const Blame& part) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& input = inputs[i];
    const Blame blame = part.at("input", i);
    lacks(input == "-" || is_pipe_or_device(input), blame, "--input from standard input or a pipe",
          "give a file or a topic");
    lacks(jobs::is_in_store(input), blame, fmt::format("--input from {}", io::detail::scheme_of(input).name),
          "copy the objects to a disk that all machines share");
    lacks(is_kafka_uri(input) && input.find_first_of("*^") != std::string::npos, blame,
          "--input from topics by pattern", "name the topics");
    lacks(is_recording(input), blame, "--input from a recording", "replay it with the local runner");
  }
}

/// How a run stands to those before and after it.
struct Continuity {
  bool has_checkpoints = false;
  bool resumes = false;
};

void check_source(const jobs::SourceSpec& source, Continuity continuity, const Blame& blame) {
  blame.require(!source.inputs.empty() || !blame.was_read(), "there is nothing to read; give --input");
  check_inputs(source.inputs, blame);
  lacks_option(source.follow, blame, "follow", "send the lines to a topic, and read that");
  for (const std::string& input : source.inputs) {
    const std::string_view remedy = "use the local runner";
    lacks((source.format.format ? source.format.format : format_of(input)) == Format::parquet,
          blame.at("input"), "--input from Parquet", remedy);
    lacks(input.ends_with(".zip"), blame.at("input"), "--input from a zip archive", remedy);
  }
  lacks_option(!source.format.unnest.empty(), blame, "unnest");
  lacks_option(source.changes.has_value(), blame, "changes");
  lacks_option(source.has_envelopes, blame, "envelope");
  lacks_option(source.incremental, blame, "incremental");
  lacks_option(source.record.has_value(), blame, "record");
  lacks_option(source.idle_advance, blame, "idle-advance");
  lacks(source.group && !continuity.has_checkpoints, blame.at("group"), "--group without --state",
        "add that, as Flink commits offsets only at a checkpoint");
}

void check_output(const std::string& address, std::string_view option, Continuity continuity,
                  const Blame& part) {
  if (option != "output" && address == jobs::no_output) return;
  const Blame blame = part.at(option);
  const auto lacks_kind = [&](bool is_used, std::string_view kind, std::string_view remedy) {
    lacks(is_used, blame, fmt::format("--{} to {}", option, kind), remedy);
  };
  lacks_kind(jobs::is_table(address), "a database", "write to a topic or a directory, and load that");
  // Flink's sink for it gives nothing to a launcher that has not seen its earlier output.
  lacks_kind(address == "-" && (continuity.has_checkpoints || continuity.resumes),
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
  if (fs::is_regular_file(address, ignored) || (!continuity.resumes && has_entries(address))) {
    blame.add(fmt::format(
        "the Flink runner writes --{} {} as a new directory of parts, and replaces nothing; remove what is "
        "there, or give another path",
        option, address));
  }
}

void check_run(const jobs::RunSpec& run, const Blame& blame) {
  const RunOptions& engine = run.engine;
  const std::string_view watch = "Flink's dashboard and metrics have the counts and the watermarks";
  lacks_option(engine.rate.has_value(), blame, "rate");
  lacks_option(engine.speed.has_value(), blame, "speed");
  lacks_option(engine.threads > 0, blame, "threads", "give the parallelism instead");
  lacks_option(engine.batch_size > 0, blame, "batch-size");
  lacks_option(engine.memory.has_value(), blame, "memory", "all state is in memory, so add machines");
  lacks_option(engine.state && !engine.state->reset_steps.empty(), blame, "reset-step", "use new state");
  lacks_option(engine.state && engine.state->standby, blame, "standby",
               "Flink restarts a failed job by itself");
  lacks_option(run.status_every.has_value(), blame, "status-every", watch);
  lacks_option(run.http.has_value(), blame, "http", watch);
  lacks_option(!run.trace.empty(), blame, "trace");
  lacks_option(run.trace_html.has_value(), blame, "trace-html");
}

}  // namespace

void check_limits(const jobs::JobSpec& job, const Settings& settings) {
  const auto& state = job.run.engine.state;
  const Continuity continuity{.has_checkpoints = state.has_value(),
                              .resumes = settings.savepoint || (state && has_entries(state->directory))};
  jobs::Mistakes mistakes(job);
  check_run(job.run, {mistakes, "run"});
  for (const jobs::SourceSpec& source : job.sources) {
    const Blame blame = blame_for(source, mistakes);
    check_source(source, continuity, blame);
    if (source.bad_output) check_output(*source.bad_output, "bad-output", continuity, blame);
  }
  for (const jobs::StepSpec& step : job.steps) {
    const Blame blame = blame_for(step, mistakes);
    for (std::size_t i = 0; i < step.lookups.size(); ++i) {
      check_inputs(step.lookups[i].inputs, blame.at("lookup", i));
      lacks(!step.lookups[i].from.empty(), blame.at("lookup", i).at("from"), "lookup in a source or a step",
            "give the table as files with input, or use the local runner");
    }
    if (const auto& address = step.late_output) check_output(*address, "late-output", continuity, blame);
  }
  for (const jobs::SinkSpec& sink : job.sinks) {
    const Blame blame = blame_for(sink, mistakes);
    check_output(sink.output, "output", continuity, blame);
    lacks(sink.format.format == Format::parquet, blame.at("output-format"), "--output-format parquet",
          "write JSON Lines or CSV, or use the local runner");
    lacks(sink.topic.has_schema(), blame.at("output"), "--output in Avro or Protobuf",
          "write JSON, or use the local runner");
    lacks_option(!sink.topic.headers.empty(), blame, "output-header");
    lacks_option(sink.topic.tombstones, blame, "tombstones");
    lacks_option(!sink.partitions.empty(), blame, "partition-by");
    lacks_option(!sink.format.compression.empty(), blame, "compression");
    lacks_option(!jobs::is_table(sink.output) && sink.table.write == WriteMode::append, blame, "write");
    const std::string_view remedy = "remove it, as each checkpoint begins new files";
    lacks_option(sink.format.roll.size.has_value(), blame, "roll-size", remedy);
    lacks_option(sink.format.roll.every.has_value(), blame, "roll-every", remedy);
  }
  mistakes.raise();
}

void check_drops_have_places(const jobs::JobSpec& job) {
  if (!is_live(job)) return;
  jobs::Mistakes mistakes(job);
  const auto ask = [](std::string_view kind, const Blame& blame) {
    blame.add(fmt::format(
        "on Flink a live job has no place of its own for {0} records; give --{0}-output a topic or a "
        "directory, or --{0}-output none to discard them",
        kind));
  };
  for (const jobs::StepSpec& step : job.steps) {
    const bool has_state =
        step.join || step.dedupe || !step.aggregates.empty() || step.windowing.is_windowed();
    if (has_state && !step.late_output && (!step.top || !step.aggregates.empty()))
      ask("late", blame_for(step, mistakes));
  }
  for (const jobs::SourceSpec& source : job.sources) {
    if (jobs::Origin(job, source, nullptr).on_bad() == OnBad::skip && !source.bad_output)
      ask("bad", blame_for(source, mistakes));
  }
  mistakes.raise();
}

}  // namespace tidemark::flink
