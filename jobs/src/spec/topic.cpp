#include "tidemark/jobs/topic.hpp"

#include <fmt/core.h>

#include "refuse.hpp"
#include "spec/checks.hpp"
#include "tidemark/io/detail/header_fields.hpp"

namespace tidemark::jobs {
namespace {

SchemaFile read_schema_file(std::string_view path) {
  OutputSchema schema = read_output_schema(std::string(path));
  return {schema.format, std::move(schema.text)};
}

std::optional<OutputSchema::Format> parse_key_format(std::string_view text) {
  const std::optional<OutputSchema::Format> format = schema_format_named(text);
  if (!format && text != "text") refuse("expected text, avro or protobuf, but found `{}`", text);
  return format;
}

HeaderColumn parse_header(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (text.empty() || equals == 0 || equals + 1 == text.size())
    refuse("expected COLUMN or NAME=COLUMN, but found `{}`", text);
  if (equals != std::string_view::npos) {
    const std::string_view name = text.substr(0, equals);
    return {std::string(name == "*" ? "" : name), std::string(text.substr(equals + 1))};
  }
  if (!io::detail::is_header_field(text)) return {std::string(text), std::string(text)};
  const std::size_t dot = text.find('.');
  return {std::string(dot == std::string_view::npos ? "" : text.substr(dot + 1)), std::string(text)};
}

void check_schema(const TopicSpec::Schema& schema, std::string_view prefix, const Blame& blame) {
  const std::optional<OutputSchema::Format> format = schema.file ? schema.file->format : schema.format;
  blame.at(fmt::format("{}-format", prefix))
      .require(!schema.format || schema.format == format,
               fmt::format("--{0}-format is not the format of the --{0}-schema; remove one", prefix));
  blame.at(fmt::format("{}-message", prefix))
      .require(
          schema.message.empty() || format == OutputSchema::Format::protobuf,
          fmt::format("--{0}-message names a Protobuf type; give a .proto file as --{0}-schema", prefix));
}

}  // namespace

std::optional<OutputSchema::Format> schema_format_named(std::string_view name) {
  if (name == "avro") return OutputSchema::Format::avro;
  return name == "protobuf" ? std::optional{OutputSchema::Format::protobuf} : std::nullopt;
}

Options options(TopicSpec& spec) {
  return {
      {.name = "output-header",
       .value = "[NAME=]COLUMN",
       .help =
           "Gives each message a header with the column's text. `_headers` passes on those that were read.",
       .set = [&spec](std::string_view text) { spec.headers.push_back(parse_header(text)); },
       .repeatable = true},
      {"tombstones", "",
       "Writes a retraction as a message without a value, and adds the window to each key, so that a "
       "compacted "
       "topic holds the current rows.",
       [&spec](std::string_view) { spec.tombstones = true; }},
      {"output-schema", "FILE",
       "Writes messages in the schema of an `.avsc` file, a `.proto` file or a descriptor set. Default: the "
       "subject's latest schema, or else one that is derived from the columns.",
       store(spec.values.file, read_schema_file)},
      {"output-message", "NAME", "The Protobuf type to write, if the schema has several.",
       store(spec.values.message)},
      {.name = "output-schema-registry",
       .value = "URL",
       .help = "Where the schemas of the messages are registered. Default: the `--schema-registry`.",
       .set = store(spec.registry),
       .secret = true},
      {"output-subject", "NAME",
       "The subject of the values' schema, in which `{topic}` and `{record}` stand for the names of the "
       "topic "
       "and the type. Default: `{topic}-value`.",
       store(spec.subject)},
      {"output-key-format", "FORMAT", "`text` (the default), `avro` or `protobuf`, for the keys of messages.",
       store(spec.keys.format, parse_key_format)},
      {"output-key-schema", "FILE", "As `--output-schema`, for keys.",
       store(spec.keys.file, read_schema_file)},
      {"output-key-message", "NAME", "As `--output-message`, for keys.", store(spec.keys.message)},
  };
}

void check_topic_options(const JobSpec& job, const SinkSpec& sink, const Blame& blame) {
  const TopicSpec& topic = sink.topic;
  const bool names_registry = !topic.registry.empty() || !topic.subject.empty();
  if (!is_kafka_uri(sink.output)) {
    // A job file keeps its settings while `--set` points it elsewhere.
    const auto unused = [&](bool is_given, const std::string& message) {
      if (is_given) job.file ? blame.warn(message) : blame.add(message);
    };
    unused(topic.has_schema() || names_registry,
           "Avro and Protobuf are written only to topics; give --output kafka://HOST:PORT/TOPIC, or write "
           "jsonl, csv, text or parquet");
    unused(!topic.headers.empty() || topic.tombstones,
           "--output-header and --tombstones are for topics; give --output kafka://HOST:PORT/TOPIC, or "
           "remove them");
    return;
  }
  check_schema(topic.values, "output", blame);
  check_schema(topic.keys, "output-key", blame);
  blame.at("output-format")
      .require(!sink.format.format || !topic.values.file,
               "--output-schema tells the format; remove --output-format");
  blame.require(topic.has_schema() || !names_registry,
                "a registry and a subject are for Avro and Protobuf; add --output-format avro or protobuf");
}

}  // namespace tidemark::jobs
