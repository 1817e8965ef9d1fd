#include "tidemark/jobs/output.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "errors/refuse.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/jobs/parse.hpp"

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

WriteMode parse_write(std::string_view text) {
  using enum WriteMode;
  return parse_choice<WriteMode>(text, {{"append", append}, {"upsert", upsert}, {"replace", replace}});
}

CreateMode parse_create(std::string_view text) {
  return parse_choice<CreateMode>(text, {{"if-needed", CreateMode::if_needed}, {"never", CreateMode::never}});
}

ColumnType parse_type(std::string_view name) {
  using enum ColumnType;
  return parse_choice<ColumnType>(name, {{"boolean", boolean},
                                         {"integer", integer},
                                         {"real", real},
                                         {"number", number},
                                         {"text", text},
                                         {"time", time},
                                         {"json", json}});
}

std::string read_bigquery_schema(std::string_view path) {
  const std::ifstream file{std::string(path)};
  std::string text = (std::ostringstream() << file.rdbuf()).str();
  if (text.empty()) refuse("{} is empty or cannot be read; give a JSON file", path);
  return text;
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
       "compacted topic holds the current rows.",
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
       "topic and the type. Default: `{topic}-value`.",
       store(spec.subject)},
      {"output-key-format", "FORMAT", "`text` (the default), `avro` or `protobuf`, for the keys of messages.",
       store(spec.keys.format, parse_key_format)},
      {"output-key-schema", "FILE", "As `--output-schema`, for keys.",
       store(spec.keys.file, read_schema_file)},
      {"output-key-message", "NAME", "As `--output-message`, for keys.", store(spec.keys.message)},
  };
}

Options options(TableSpec& spec) {
  const auto set_type = [&spec](std::string_view text) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string_view::npos)
      refuse("expected COLUMN=TYPE, as in price=real, but found `{}`", text);
    spec.types[std::string(text.substr(0, equals))] = parse_type(text.substr(equals + 1));
  };
  return {
      {"table", "NAME", "The table in the database of `--output`.", store(spec.name)},
      {"write", "MODE",
       "`append` adds rows, `upsert` keeps one for each key and window, and `replace` first deletes the old "
       "rows. Default: `upsert` for aggregates or with `--output-key`, else `append`. BigQuery cannot "
       "upsert. For a folder, `append` adds to the parts of earlier runs.",
       store(spec.write, parse_write)},
      {"create", "WHEN", "Creates the table `if-needed` (the default) or `never`.",
       store(spec.create, parse_create)},
      {.name = "column-type",
       .value = "COLUMN=TYPE",
       .help = "For Parquet or a new table: `boolean`, `integer`, `real`, `number`, `text`, `time` or "
               "`json`. Default: that of the values.",
       .set = set_type,
       .repeatable = true},
      {"bigquery-schema", "FILE",
       "For a new or replaced BigQuery table: its columns, as `bq show --schema` prints them.",
       store(spec.bigquery_schema, read_bigquery_schema)},
      {"retry-for", "DURATION", "How long to wait for a database that is locked or away. Default: `5m`.",
       store(spec.retry_for, parse_duration)},
  };
}

}  // namespace tidemark::jobs
