#include <fmt/core.h>

#include <algorithm>

#include "check/checks.hpp"
#include "plan/names.hpp"
#include "tidemark/io/detail/row_formatter.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/resolved_source.hpp"
#include "tidemark/sinks/detail/part_sink.hpp"

namespace tidemark::jobs {
namespace {

void require_times(bool holds, std::string_view option, const Diagnostics& diagnostics) {
  diagnostics.at(option).require(holds,
                                 fmt::format("--{} needs event times; name their field with --time", option));
}

void check_event_time(const JobSpec& job, const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& source = resolved.spec();
  const bool timed = resolved.has_event_times();
  require_times(timed || !source.watermark_delay, "watermark-delay", diagnostics);
  require_times(timed || !source.time_range, "time-range", diagnostics);
  require_times(timed || !job.run.engine.speed || source.arrival, "speed", diagnostics);
  diagnostics.at("time-format")
      .require(source.time_format.empty() || source.time || source.arrival,
               "--time-format is for a field of the records; name that with --time");
  diagnostics.at("arrival-format")
      .require(source.arrival || !source.arrival_format,
               "--arrival-format needs arrival times; name their field with --arrival");
}

bool sets_idleness(const SourceSpec& source) {
  return source.idle_timeout != SourceSpec{}.idle_timeout || source.idle_advance;
}

void check_reading(const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& source = resolved.spec();
  diagnostics.at("record-keep")
      .require(source.record || !source.record_keep, "--record-keep needs a recording; add --record PATH");
  diagnostics.at("group").require(source.group != "", "--group is empty; give it a name");
  diagnostics.at("idle-advance")
      .require(
          source.idle_timeout || !source.idle_advance,
          "--idle-advance waits for the input to be idle, which --idle-timeout never rules out; remove one");
  diagnostics.at("follow").require(!resolved.topics() || !source.follow,
                                   "--follow is for files, and a topic is live already; remove it");
  diagnostics.at("skip-lost")
      .require(source.follow || !source.skip_lost,
               "--skip-lost is for followed files; add --follow, or remove it");
  if (resolved.topics() || resolved.is_replay()) return;
  diagnostics.at(source.start ? "start" : "stop")
      .require(!source.start && !source.stop,
               "--start and --stop are places in a topic; to read part of a file, use --where on _time");
  diagnostics.at("group").require(!source.group,
                                  "--group commits Kafka's offsets; to group records by a field, use --key");
  diagnostics.require(source.follow || !sets_idleness(source),
                      "--idle-timeout and --idle-advance are for live input; add --follow, or remove them");
}

void check_incremental(const JobSpec& job, const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& source = resolved.spec();
  if (!source.incremental) return;
  diagnostics.require(job.run.engine.state.has_value(),
                      "--incremental goes on from the last run; add --state DIR");
  diagnostics.require(
      !source.follow,
      "--incremental exits once it has read what is new, and --follow waits for more; remove one");
  diagnostics.require(!resolved.is_replay(), "a recording plays as it was taken; remove --incremental");
  diagnostics.require(
      resolved.is_stream() || !resolved.has_event_times(),
      "with --incremental the input never ends, so only the watermark closes windows; give "
      "--watermark-delay, as long as a record can lag behind the latest one of an earlier run");
}

void check_avro(const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& source = resolved.spec();
  const FormatOptions& format = source.format;
  if (!resolved.has_messages()) {
    diagnostics.require(
        source.schema_registry.empty() && source.avro_key_schema.empty(),
        "a registry or a key schema is for Kafka's messages, as an Avro file holds its own schema; "
        "remove it");
    diagnostics.require(!names_proto(source),
                        "Protobuf is read from Kafka's messages, and not from files; remove --proto");
  } else if (names_schemas(source)) {
    diagnostics.require(format.format.value_or(Format::avro) == Format::avro && format.pattern.empty() &&
                            !format.separator && format.encoding.empty(),
                        "a schema or a registry decides how messages are read; remove --format, --pattern, "
                        "--separator and --encoding");
  }
}

void warn_of_idle_options(const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  const SourceSpec& source = resolved.spec();
  // These are no error, so that a live run's command replays it with only the input changed.
  if (resolved.is_replay() &&
      (source.start || source.stop || source.group || source.follow || sets_idleness(source))) {
    diagnostics.warn(
        "a recording plays as it was taken, whatever --start, --stop, --group, --follow and the idle flags "
        "say");
  }
  if (!source.arrival && !resolved.has_messages() && source.max_future &&
      source.max_future != SourceSpec{}.max_future) {
    diagnostics.at("max-future")
        .warn(
            "--max-future has no effect without --arrival; to refuse wrong clocks without one, use "
            "--time-range");
  }
}

void check_keeps_fields(const std::optional<std::string>& address, const Diagnostics& diagnostics) {
  if (address && implied_format(*address) == Format::text)
    diagnostics.add(
        fmt::format("{} would be text, which keeps no fields apart; name a .jsonl or .csv file", *address));
}

bool has_delay(const Trigger& trigger) {
  return trigger.kind() == Trigger::Kind::delay || std::ranges::any_of(trigger.children(), has_delay);
}

/// The options of a table that the sink has, and that its files make no use of.
TableSpec without_those_of_files(const SinkSpec& sink) {
  TableSpec table = sink.table;
  if (is_parquet(sink.output, sink.format) || sink.topic.has_schema()) table.types.clear();
  if (is_file(sink.output) && sinks::detail::is_folder(sink.output) && table.write == WriteMode::append)
    table.write.reset();
  return table;
}

/// Whether the file can take what a job gives over time.
void check_growth(const JobSpec& job, const SinkSpec& sink, const Diagnostics& diagnostics) {
  const std::string& output = sink.output;
  if (job.run.engine.state || !is_live(job) || !appears_at_the_end(output)) return;
  const bool is_whole = !sinks::detail::is_folder(output) && !sink.format.roll.size &&
                        !sink.format.roll.every && (is_in_store(output) || is_parquet(output, sink.format));
  diagnostics.warn(fmt::format("{} appears when the run ends; with --state {} grows at each checkpoint",
                               output, is_whole ? "a folder" : "it"));
}

bool writes_to_kafka(const JobSpec& job) {
  const auto is_topic = [](const std::optional<std::string>& address) {
    return address && is_kafka_uri(*address);
  };
  return std::ranges::any_of(job.sinks, is_kafka_uri, &SinkSpec::output) ||
         std::ranges::any_of(job.steps, is_topic, &StepSpec::late_output) ||
         std::ranges::any_of(job.sources, is_topic, &SourceSpec::bad_output);
}

const StepOutline* first_stage_after(const std::string& source, const Outline& outline) {
  std::vector<bool> is_fed;
  for (const StepOutline& step : outline.steps) {
    const auto passes_on = [&](const StepOutline::Input& input) -> bool { return is_fed[input.step]; };
    is_fed.push_back(step.name == source || std::ranges::any_of(step.inputs, passes_on));
    if (is_fed.back() && step.kind == StepOutline::Kind::stateful) return &step;
  }
  return nullptr;
}

void check_schema(const TopicSpec::Schema& schema, std::string_view prefix, const Diagnostics& diagnostics) {
  const std::optional<OutputSchema::Format> format = schema.file ? schema.file->format : schema.format;
  diagnostics.at(fmt::format("{}-format", prefix))
      .require(!schema.format || schema.format == format,
               fmt::format("--{0}-format is not the format of the --{0}-schema; remove one", prefix));
  diagnostics.at(fmt::format("{}-message", prefix))
      .require(
          schema.message.empty() || format == OutputSchema::Format::protobuf,
          fmt::format("--{0}-message names a Protobuf type; give a .proto file as --{0}-schema", prefix));
}

void check_topic_options(const JobSpec& job, const SinkSpec& sink, const Diagnostics& diagnostics) {
  const TopicSpec& topic = sink.topic;
  const bool names_registry = !topic.registry.empty() || !topic.subject.empty();
  if (!is_kafka_uri(sink.output)) {
    // A job file keeps its settings while `--set` points it elsewhere.
    const auto unused = [&](bool is_given, const std::string& message) {
      if (is_given) job.file ? diagnostics.warn(message) : diagnostics.add(message);
    };
    unused(topic.has_schema() || names_registry,
           "Avro and Protobuf are written only to topics; give --output kafka://HOST:PORT/TOPIC, or write "
           "jsonl, csv, text or parquet");
    unused(!topic.headers.empty() || topic.tombstones,
           "--output-header and --tombstones are for topics; give --output kafka://HOST:PORT/TOPIC, or "
           "remove them");
    return;
  }
  check_schema(topic.values, "output", diagnostics);
  check_schema(topic.keys, "output-key", diagnostics);
  diagnostics.at("output-format")
      .require(!sink.format.format || !topic.values.file,
               "--output-schema tells the format; remove --output-format");
  diagnostics.require(
      topic.has_schema() || !names_registry,
      "a registry and a subject are for Avro and Protobuf; add --output-format avro or protobuf");
}

}  // namespace

void check_source(const JobSpec& job, const ResolvedSource& resolved, const Diagnostics& diagnostics) {
  check_event_time(job, resolved, diagnostics);
  check_reading(resolved, diagnostics);
  check_incremental(job, resolved, diagnostics.at("incremental"));
  check_avro(resolved, diagnostics);
  check_keeps_fields(resolved.spec().bad_output, diagnostics.at("bad-output"));
  warn_of_idle_options(resolved, diagnostics);
}

void check_step(const StepSpec& step, const StepInput& input, const Diagnostics& diagnostics) {
  require_times(input.timed || !step.windowing.is_windowed(), "window", diagnostics);
  require_times(input.timed || !step.dedupe, "dedupe", diagnostics);
  require_times(input.timed || !step.join, "join", diagnostics);
  diagnostics.at(step.dedupe ? "dedupe" : "dedupe-within")
      .require(step.dedupe.has_value() == step.dedupe_within.has_value(),
               "--dedupe names a field and --dedupe-within a duration; give both");
  diagnostics.at(step.top ? "top" : "by")
      .require(step.top.has_value() == step.by.has_value(),
               "--top says how many and --by what ranks them; give both");
  if (step.aggregates.empty()) {
    diagnostics.at("having").require(
        !step.having, "--having works on aggregates; add --agg, or filter records with --where");
    diagnostics.at("empty-windows")
        .require(!step.empty_windows, "--empty-windows gives rows of aggregates; add --agg");
    diagnostics.at("top").require(
        !step.top || (input.has_results && step.keys.empty() && !step.late_output),
        "--top ranks aggregates; add --agg, or read a step that has one and give no --key or --late-output");
  }
  check_keeps_fields(step.late_output, diagnostics.at("late-output"));
  if (has_delay(step.windowing.firing.trigger.value_or(Trigger{})) && !input.has_clock) {
    diagnostics.at("trigger").warn(
        "WARNING: delay() will never fire, as this input has no clock; give it one with --arrival or --time");
  }
}

void check_sink(const JobSpec& job, const SinkSpec& sink, const Diagnostics& diagnostics) {
  const std::string& output = sink.output;
  // A job file keeps its settings while `--set` points it elsewhere.
  const auto unused = [&](const Diagnostics& place, const std::string& message) {
    job.file ? place.warn(message) : place.add(message);
  };
  if (is_table(output)) {
    diagnostics.at("output").require(sink.table.name.has_value(),
                                     "the output is a database; name its table with --table");
    if (sink.format.format)
      unused(diagnostics.at("output-format"), "--output-format is for files and topics, not for a table");
  } else if (!without_those_of_files(sink).empty()) {
    unused(diagnostics, "--table, --write and the like are for a database, such as --output sqlite://FILE");
  }
  check_topic_options(job, sink, diagnostics);
  if (!is_file(output)) {
    diagnostics.require(!(sink.format.roll.size || sink.format.roll.every),
                        "--roll-size and --roll-every are for files, and a topic or a table has its own "
                        "retention; remove them");
    diagnostics.require(
        sink.partitions.empty() && sink.format.compression.empty(),
        "--partition-by and --compression are for files, not for a topic or a table; remove them");
    return;
  }
  if (!sink.keys.empty()) {
    unused(diagnostics.at("output-key"),
           "--output-key is for messages and tables; give --output kafka://HOST:PORT/TOPIC, or remove it");
  }
  if (!diagnostics.at("output").attempt([&] { static_cast<void>(options_for_path(output, sink.format)); }))
    return;
  const bool has_extension = output.find('.', output.rfind('/') + 1) != std::string::npos;
  if (has_extension && !sink.format.format && !format_of(output))
    diagnostics.at("output").warn(
        Notice::info(fmt::format("writing {} as JSON Lines; --output-format changes that", output)));
  check_growth(job, sink, diagnostics.at("output"));
}

void check_run(const JobSpec& job, bool has_messages, const Diagnostics& diagnostics) {
  // A job file keeps its properties while `--set` points it at files.
  diagnostics.require(
      has_messages || writes_to_kafka(job) || job.kafka.empty() || job.file,
      "--kafka-config and --kafka-option need a topic; write an input or output as kafka://HOST:PORT/TOPIC");
  diagnostics.require(
      !job.run.engine.state || !job.run.engine.state->directory.empty(),
      "--standby, --checkpoint-every, --delivery and --reset-step need a state directory; add --state DIR");
}

void check_starts(const JobSpec& job, const Outline& outline, Mistakes& mistakes) {
  if (job.run.engine.state) return;
  for (const SourceSpec& source : job.sources) {
    if (source.start != "committed" || std::ranges::none_of(source.inputs, is_kafka_uri)) continue;
    const StepOutline* stage = first_stage_after(names_in(job, source.name).main("read"), outline);
    if (stage == nullptr) continue;
    const Diagnostics diagnostics = diagnostics_for(source, mistakes);
    diagnostics.at("start").add(fmt::format(
        "--start committed goes on where the last run stopped reading, but step '{}' would start empty, and "
        "give parts of results as if they were whole; add --state DIR, or give another --start",
        stage->name));
  }
}

}  // namespace tidemark::jobs
