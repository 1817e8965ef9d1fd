#include "tidemark/jobs/table.hpp"

#include <fstream>
#include <sstream>

#include "refuse.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::jobs {
namespace {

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
               "`json`. Default: "
               "that of the values.",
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
