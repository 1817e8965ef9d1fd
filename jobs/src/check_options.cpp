#include <algorithm>
#include <filesystem>

#include "checks.hpp"
#include "origin.hpp"
#include "outputs.hpp"
#include "refuse.hpp"

namespace tidemark::jobs {
namespace {

void require(bool holds, std::string_view remedy) {
  if (!holds) refuse("{}", remedy);
}

void check_event_time(const JobSpec& job, const Origin& origin) {
  const SourceSpec& source = job.source;
  const auto needs_time = [&](bool given, std::string_view option) {
    if (given && !source.time && !origin.has_messages())
      refuse("--{} needs event times; name their field with --time", option);
  };
  needs_time(job.step.windowing.is_windowed(), "window");
  needs_time(job.step.dedupe.has_value(), "dedupe");
  needs_time(source.watermark_delay.has_value(), "watermark-delay");
  needs_time(source.time_range.has_value(), "time-range");
  needs_time(job.run.engine.speed && !source.arrival, "speed");
  require(source.time_format.empty() || source.time || source.arrival,
          "--time-format is for a field of the records; name that with --time");
  require(source.arrival || !source.arrival_format,
          "--arrival-format needs arrival times; name their field with --arrival");
}

bool sets_idleness(const SourceSpec& source) {
  return source.idle_timeout != SourceSpec{}.idle_timeout || source.idle_advance;
}

void check_reading(const SourceSpec& source, const Origin& origin) {
  require(source.record || !source.record_keep, "--record-keep needs a recording; add --record PATH");
  require(source.group != "", "--group is empty; give it a name");
  require(source.idle_timeout || !source.idle_advance,
          "--idle-advance waits for the input to be idle, which --idle-timeout never rules out; remove one");
  if (origin.topics())
    require(!source.follow, "--follow is for files, and a topic is live already; remove it");
  if (origin.topics() || origin.is_replay()) return;
  require(!source.start && !source.stop,
          "--start and --stop are places in a topic; to read part of a file, use --where on _time");
  require(!source.group, "--group commits Kafka's offsets; to group records by a field, use --key");
  require(source.follow || !sets_idleness(source),
          "--idle-timeout and --idle-advance are for live input; add --follow, or remove them");
}

void check_avro(const SourceSpec& source, const Origin& origin) {
  const FormatOptions& format = source.format;
  if (!origin.has_messages()) {
    require(source.schema_registry.empty() && source.avro_key_schema.empty(),
            "a registry or a key schema is for Kafka's messages, as an Avro file holds its own schema; "
            "remove the flag");
  } else if (names_schemas(source)) {
    require(format.format.value_or(Format::avro) == Format::avro && format.pattern.empty() &&
                !format.separator && format.encoding.empty(),
            "a schema or a registry is for Avro; remove --format, --pattern, --separator and --encoding");
  }
}

void check_kafka(const JobSpec& job, const Origin& origin) {
  const SinkSpec& sink = job.sink;
  require(sink.keys.empty() || is_kafka_uri(sink.output),
          "--output-key is for messages; give --output kafka://HOST:PORT/TOPIC, or remove it");
  require(!is_kafka_uri(sink.output) || !(sink.format.roll.size || sink.format.roll.every),
          "--roll-size and --roll-every are for files, and a topic has its own retention; remove them");
  const bool uses_kafka = origin.has_messages() || is_kafka_uri(sink.output) ||
                          is_kafka_uri(sink.late_output.value_or("")) ||
                          is_kafka_uri(sink.bad_output.value_or(""));
  require(
      uses_kafka || job.kafka.empty(),
      "--kafka-config and --kafka-option need a topic; write an input or output as kafka://HOST:PORT/TOPIC");
}

void check_top(const JobSpec& job, const Origin& origin) {
  const WindowingSpec& windowing = job.step.windowing;
  const Firing& firing = windowing.firing;
  require(
      !make_windows(windowing, job.source.zone)->merges(),
      "--top ranks the keys of one window, but each session is one key's own; use another kind of --window");
  const bool takes_late_records =
      origin.is_stream() && windowing.is_windowed() && firing.allowed_lateness > Duration{};
  const bool fires_again = takes_late_records || firing.trigger.value_or(Trigger{}) != Trigger{};
  require(!fires_again || firing.mode == Mode::retracting,
          "--top would rank a key once for each of its panes; use --mode retracting, so that a pane replaces "
          "the last");
}

bool has_delay(const Trigger& trigger) {
  return trigger.kind() == Trigger::Kind::delay || std::ranges::any_of(trigger.children(), has_delay);
}

bool has_clock(const Origin& origin) {
  const SourceSpec& source = origin.spec();
  return source.time || source.arrival || source.follow || origin.has_messages() || origin.is_replay();
}

bool is_replaced_at_the_end(const std::string& output) {
  std::error_code ignored;
  const bool is_stream =
      output == "-" || output.starts_with("/dev/") || std::filesystem::is_other(output, ignored);
  return !is_stream && !is_kafka_uri(output);
}

}  // namespace

void check_options(const JobSpec& job, const Origin& origin) {
  const StepSpec& step = job.step;
  require(!job.source.inputs.empty(),
          "there is nothing to read; give --input FILE, or --input - for standard input");
  check_event_time(job, origin);
  check_reading(job.source, origin);
  check_avro(job.source, origin);
  check_kafka(job, origin);
  require(!job.run.engine.state || !job.run.engine.state->directory.empty(),
          "--checkpoint-every, --delivery and --reset-step need a state directory; add --state DIR");
  require(step.dedupe.has_value() == step.dedupe_within.has_value(),
          "--dedupe and --dedupe-within go together, as in --dedupe id --dedupe-within 10m");
  require(step.top.has_value() == step.by.has_value(),
          "--top and --by go together, as in --top 10 --by count");
  require(!step.aggregates.empty() || !(step.having || step.top),
          "--having and --top work on aggregates; add --agg, or filter records with --where");
  if (step.top) check_top(job, origin);
  for (const auto& path : {job.sink.late_output, job.sink.bad_output}) {
    if (path && implied_format(*path) == Format::text) {
      refuse("{} would be text, which keeps no fields apart; name a .jsonl or .csv file", *path);
    }
  }
}

void warn_of_surprises(const JobSpec& job, const Origin& origin, const Notify& notify) {
  const std::string& output = job.sink.output;
  const bool has_extension = output.find('.', output.rfind('/') + 1) != std::string::npos;
  if (has_extension && !is_kafka_uri(output) && !job.sink.format.format && !format_of(output)) {
    notify(fmt::format("writing {} as JSON Lines; --output-format changes that", output));
  }
  const SourceSpec& source = job.source;
  // These are no error, so that a live run's command replays it with only the input changed.
  if (origin.is_replay() &&
      (source.start || source.stop || source.group || source.follow || sets_idleness(source))) {
    notify(
        "a recording plays as it was taken, whatever --start, --stop, --group, --follow and the idle flags "
        "say");
  }
  if (is_live(source) && !job.run.engine.state && is_replaced_at_the_end(output))
    notify(fmt::format("{} appears when the run ends; with --state it grows at each checkpoint", output));
  if (has_delay(job.step.windowing.firing.trigger.value_or(Trigger{})) && !has_clock(origin)) {
    notify(
        "WARNING: delay() will never fire, as this input has no clock; give it one with --arrival or --time");
  }
  if (!source.arrival && !origin.has_messages() && source.max_future &&
      source.max_future != SourceSpec{}.max_future) {
    notify(
        "--max-future has no effect without --arrival; to refuse wrong clocks without one, use --time-range");
  }
}

}  // namespace tidemark::jobs
