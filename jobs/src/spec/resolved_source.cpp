#include "tidemark/jobs/resolved_source.hpp"

#include <algorithm>
#include <chrono>

#include "errors/refuse.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/schemas.hpp"
#include "tidemark/jobs/addresses.hpp"
#include "tidemark/jobs/drops.hpp"
#include "tidemark/jobs/hooks.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/sources/files.hpp"

namespace tidemark::jobs {
namespace {

std::optional<KafkaUri> topics_among(const std::vector<std::string>& inputs) {
  if (std::ranges::none_of(inputs, is_kafka_uri)) return std::nullopt;
  if (!std::ranges::all_of(inputs, is_kafka_uri))
    refuse(
        "a source reads topics or files, not both; send the files to a topic first, with --output kafka://…");
  KafkaUri all = parse_kafka_uri(inputs.front());
  for (const std::string& input : std::span(inputs).subspan(1)) {
    const KafkaUri next = parse_kafka_uri(input);
    if (next.brokers != all.brokers)
      refuse("a source reads one cluster, but {} is not {}; give all topics the same brokers", next.brokers,
             all.brokers);
    all.topics.insert(all.topics.end(), next.topics.begin(), next.topics.end());
  }
  return all;
}

std::optional<RecordedSource> recording_among(const std::vector<std::string>& inputs) {
  const auto found = std::ranges::find_if(inputs, is_recording);
  if (found == inputs.end()) return std::nullopt;
  if (inputs.size() > 1) refuse("{} is a recording, which is a whole source's input; give no other", *found);
  return recorded_source(*found);
}

KafkaPosition parse_position(std::string_view text, const std::string& zone, std::string_view words,
                             Timestamp now) {
  if (text == "earliest") return KafkaOffset::earliest;
  if (text == "latest") return KafkaOffset::latest;
  if (text == "committed") return KafkaOffset::committed;
  if (text.starts_with('-')) return now - parse_duration(text.substr(1));
  static_cast<void>(TimeReader({}, {.zone = zone}));  // So that a wrong zone is not taken for a wrong time.
  try {
    return parse_time(text, {.zone = zone});
  } catch (const InvalidPipeline&) {
    refuse("expected {}, a time such as 2025-01-31T12:00:00Z or an age such as -7d, but found `{}`", words,
           text);
  }
}

/// Whether anything could use the headers of the source's messages. librdkafka allocates to look for them.
bool needs_headers(const JobSpec& job, const SourceSpec& source, const std::vector<Field>& fields) {
  // A step's own late output asks for the headers as a field, but the default place for drops does not.
  const auto keeps_late = [](const StepSpec& step) { return !step.late_output; };
  const bool keeps_unasked =
      keeps_drops(job) && (!source.bad_output || std::ranges::any_of(job.steps, keeps_late));
  // A header may name the message's schema in the registry.
  const bool has_registry = !source.schema_registry.empty();
  return keeps_unasked || has_registry || source.record || is_named_place(source.bad_output) ||
         std::ranges::any_of(fields, io::detail::is_header_field, &Field::name);
}

}  // namespace

bool is_live(const SourceSpec& source) {
  if (std::ranges::any_of(source.inputs, is_kafka_uri)) return !source.stop && !source.incremental;
  return source.follow && std::ranges::none_of(source.inputs, is_recording);
}

bool is_live(const JobSpec& job) {
  return std::ranges::any_of(job.sources, [](const SourceSpec& source) { return is_live(source); });
}

bool keeps_drops(const JobSpec& job) {
  return is_live(job) || std::ranges::any_of(job.sources, &SourceSpec::incremental);
}

ResolvedSource::ResolvedSource(const JobSpec& job, const SourceSpec& spec, Notify notify)
    : job_(job),
      spec_(spec),
      notify_(std::move(notify)),
      topics_(topics_among(spec.inputs)),
      recorded_(recording_among(spec.inputs)) {}

std::unique_ptr<Source<Row>> ResolvedSource::source(const std::vector<Field>& fields) const {
  const SourceSpec& source = spec();
  if (source.supplier) return source.supplier->source(fields);
  if (topics_) {
    KafkaReadOptions options = kafka_options();
    options.headers = needs_headers(job_, source, fields);
    return row_kafka(job_.kafka.connection_to(topics_->brokers), topics_->topics, fields, options);
  }
  if (recorded_) return row_recording(source.inputs.front(), fields, {source.format, payload_format()});
  if (!source.follow) return row_files(source.inputs, fields, source.format, stores_of(job_));
  if (std::ranges::any_of(source.inputs, is_in_store))
    refuse(
        "--follow is for files on this machine, and objects are listed only once; remove it, and read new "
        "objects with --incremental");
  return row_follow(source.inputs, fields, source.format, {.skip_lost = source.skip_lost});
}

std::unique_ptr<MessageReader> ResolvedSource::message_reader(const std::vector<Field>& fields) const {
  return std::make_unique<MessageReader>(fields, spec().format, payload_format());
}

std::unique_ptr<Source<Row>> ResolvedSource::preview(std::string field) const {
  const std::vector<Field> fields{{std::move(field)}};
  if (spec().supplier) return source(fields);
  return recorded_ ? source(fields) : row_files(spec().inputs, fields, spec().format, stores_of(job_));
}

std::unique_ptr<Journal> ResolvedSource::journal(const std::string& path, const SourceBase& source) const {
  RecordedSource description{
      .kind = has_messages() ? RecordedSource::Kind::messages : RecordedSource::Kind::files,
      .traits = source.traits(),
      .format = spec().format,
      .incremental = spec().incremental || replays_incremental_run()};
  // A replay is not live, and would stop at a record that this run skips.
  if (is_live(spec()) && on_bad() == OnBad::skip) description.traits.on_bad = OnBad::skip;
  // A schema is of no use without knowing whether there was a registry, whose address may be secret.
  if (has_schema_payloads()) description.format = {.format = Format::avro, .unnest = spec().format.unnest};
  return recorder(path, std::move(description), {.keep = spec().record_keep});
}

bool ResolvedSource::has_schema_payloads() const {
  const SourceSpec& source = spec();
  if (!has_messages()) return false;
  if (source.format.format) return source.format.format == Format::avro;
  return names_schemas(source) || (recorded_ && recorded_->format.format == Format::avro);
}

PayloadFormat ResolvedSource::payload_format() const {
  if (!has_schema_payloads()) return nullptr;
  const SourceSpec& source = spec();
  return schema_payloads(
      {.registry = {.url = source.schema_registry, .stop = job_.run.interrupted, .notify = notify_},
       .avro_schema = source.format.avro_schema,
       .avro_key_schema = source.avro_key_schema,
       .proto = source.proto,
       .proto_message = source.proto_message,
       .proto_key_message = source.proto_key_message,
       .connect_types = source.changes || source.has_envelopes});
}

KafkaReadOptions ResolvedSource::kafka_options() const {
  const SourceSpec& source = spec();
  KafkaReadOptions options{
      .group = source.group.value_or(""), .format = source.format, .payload_format = payload_format()};
  options.commit_at_end =
      !job_.run.engine.state && std::ranges::any_of(job_.sinks, appears_at_the_end, &SinkSpec::output);
  const Timestamp now = job_.run.clock->system_time();
  if (const auto& start = source.start) {
    options.start = for_option(
        "start", [&] { return parse_position(*start, source.zone, "earliest, latest, committed", now); });
  }
  if (source.incremental) options.stop = KafkaOffset::latest;
  if (const auto& stop = source.stop)
    options.stop = for_option("stop", [&] { return parse_position(*stop, source.zone, "latest", now); });
  return options;
}

}  // namespace tidemark::jobs
