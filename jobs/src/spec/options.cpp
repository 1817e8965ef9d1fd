#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

#include "errors/refuse.hpp"
#include "tidemark/io/avro.hpp"
#include "tidemark/io/schemas.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/jobs/parse.hpp"
#include "tidemark/jobs/trace.hpp"
#include "tidemark/sinks/bigquery.hpp"

// The options of sources, steps, sinks and runs. Each is declared once, and serves as a flag, as a key of job
// files, as an argument in Python and as its own help.

namespace tidemark::jobs {
namespace {

constexpr bool repeatable = true;

Format parse_input_format(std::string_view text) {
  return parse_choice<Format>(text, {{"jsonl", Format::jsonl},
                                     {"csv", Format::csv},
                                     {"text", Format::text},
                                     {"avro", Format::avro},
                                     {"w3c", Format::w3c},
                                     {"parquet", Format::parquet}});
}

std::string read_schema(std::string_view path) { return read_avro_schema(std::string(path)); }

Format parse_output_format(std::string_view text) {
  return parse_choice<Format>(
      text,
      {{"jsonl", Format::jsonl}, {"csv", Format::csv}, {"text", Format::text}, {"parquet", Format::parquet}});
}

char parse_separator(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1) refuse("expected one ASCII character or `tab`, but found `{}`", text);
  return text[0];
}

char parse_mark(std::string_view text) {
  if (text.size() != 1) refuse("expected one ASCII character, but found `{}`", text);
  return text[0];
}

char parse_quote(std::string_view text) {
  return text == "none" ? FormatOptions::no_quote : parse_mark(text);
}

std::vector<std::string> parse_columns(std::string_view text) {
  std::vector<std::string> names;
  boost::algorithm::split(names, text, [](char c) { return c == ','; });
  for (std::string& name : names) boost::algorithm::trim(name, std::locale::classic());
  if (std::ranges::count(names, "") > 0) refuse("expected names with commas between, but found `{}`", text);
  return names;
}

ChangeFormat parse_change_format(std::string_view text) {
  return parse_choice<ChangeFormat>(text,
                                    {{"debezium", ChangeFormat::debezium}, {"upsert", ChangeFormat::upsert}});
}

bool parse_envelope(std::string_view text) {
  return parse_choice<bool>(text, {{"connect", true}, {"none", false}});
}

OnBad parse_on_bad(std::string_view text) {
  return parse_choice<OnBad>(text, {{"stop", OnBad::stop}, {"skip", OnBad::skip}});
}

bool parse_formulas(std::string_view text) {
  return parse_choice<bool>(text, {{"guard", true}, {"keep", false}});
}

Delivery parse_delivery(std::string_view text) {
  return parse_choice<Delivery>(
      text, {{"exactly-once", Delivery::exactly_once}, {"at-least-once", Delivery::at_least_once}});
}

double parse_drop_limit(std::string_view text) {
  const double share = parse_share(text);
  if (share == 1 && !text.ends_with('%')) refuse("`{}` could mean one record or all; write 1% or 100%", text);
  return share;
}

auto count_up_to(std::size_t most) {
  return [most](std::string_view text) {
    return static_cast<std::size_t>(parse_integer(text, 1, static_cast<std::int64_t>(most)));
  };
}

Duration parse_signed_duration(std::string_view text) {
  return text.starts_with('-') ? -parse_duration(text.substr(1)) : parse_duration(text);
}

JoinSpec::Type parse_join_type(std::string_view text) {
  return parse_choice<JoinSpec::Type>(text,
                                      {{"inner", JoinSpec::Type::inner}, {"left", JoinSpec::Type::left}});
}

Options joined(std::initializer_list<Options> parts) {
  Options all;
  for (const Options& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Options format_options(FormatOptions& spec) {
  return {
      {"format", "FORMAT",
       "`jsonl`, `csv`, `text`, `parquet`, `avro` or `w3c`. Default: by the extension, else `jsonl`.",
       store(spec.format, parse_input_format)},
      {"separator", "CHARACTER", "Between CSV cells, such as `;` or `tab`. Default: what the header uses.",
       store(spec.separator, parse_separator)},
      {"header-line", "N", "The line of a CSV header that is under a title. Default: it is looked for.",
       store(spec.header_line, [](std::string_view text) { return parse_integer(text, 1, 1'000'000); })},
      {"columns", "NAMES", "The columns of CSV without a header, with commas between.",
       store(spec.columns, parse_columns)},
      {"quote", "CHARACTER",
       "What encloses a CSV cell, or `none`. Default: a double quote, which between tabs must close on its "
       "line.",
       store(spec.quote, parse_quote)},
      {"comment", "CHARACTER", "Passes over the lines of CSV that start with it.",
       store(spec.comment, parse_mark)},
      {"decimal-comma", "COLUMN", "A CSV column whose numbers are written like `1.234,5`.",
       append_to(spec.decimal_comma), repeatable},
      {"thousands-comma", "COLUMN", "A CSV column whose numbers are written like `1,234.5`.",
       append_to(spec.thousands_comma), repeatable},
      {"encoding", "NAME", "Such as `windows-1252` or `utf-16`. Default: `utf-8`.", store(spec.encoding)},
      {"pattern", "REGEX",
       "For text: each `(?P<name>...)` becomes a field beside `line`. A line that does not match is bad.",
       store(spec.pattern)},
      {"unnest", "PATH",
       "Makes a record of each item of this list, before `--time` applies. The fields around the list stay "
       "in reach.",
       store(spec.unnest)},
  };
}

Options run_options(RunSpec& spec) {
  return {
      {"max-dropped", "SHARE",
       "Fails the run if a step drops more of its records, such as `1%`, as late or bad. Default: only if "
       "all are bad, or nearly all of a live job's recent ones.",
       store(spec.max_dropped, parse_drop_limit)},
      {"summary", "PATH", "Where the counts of the run go, as JSON.", store(spec.summary)},
      {"rate", "N", "Reads at most this many records a second.", store(spec.engine.rate, parse_positive)},
      {"speed", "X", "Replays at this many times the pace at which the records arrived, or else happened.",
       store(spec.engine.speed, parse_positive)},
      {"threads", "N", "Default: one for each core. It never changes the output.",
       store(spec.engine.threads, count_up_to(max_threads))},
      {"batch-size", "N", "How many records move together. It never changes the output.",
       store(spec.engine.batch_size, count_up_to(max_batch_size))},
      {"status-every", "DURATION",
       "Logs the watermark and the counts this often, if they have changed, or `never`. Default: a line "
       "that is redrawn on a terminal, or else `10s` for live input.",
       [&spec](std::string_view text) {
         spec.sets_status = true;
         spec.status_every = parse_limit(text);
         if (spec.status_every == Duration{}) refuse("give a duration above zero, or `never`");
       }},
  };
}

Options monitoring_options(RunSpec& spec) {
  return {
      {"http", "ADDRESS",
       "Serves a dashboard, `/status`, `/metrics` and `/healthz`: on a port such as `8080` for this machine "
       "alone, or on `HOST:PORT`.",
       store(spec.http)},
      {"trace", "KEY", "Tells what becomes of each record of one key. Give a value for each `--key`.",
       append_to(spec.trace), repeatable},
      {"trace-html", "FILE", "Also draws that key's records, windows and panes on a page.",
       store(spec.trace_html, parse_page_path)},
  };
}

Options state_options(RunSpec& spec) {
  const auto state = [&state = spec.engine.state]() -> StateOptions& {
    return state ? *state : state.emplace();
  };
  return {
      {"state", "DIR", "Keeps checkpoints there, so that the same command goes on after a stop or a crash.",
       [state](std::string_view text) { state().directory = text; }},
      {"standby", "", "While another run has the `--state`, waits, and takes over when that ends or dies.",
       [state](std::string_view) { state().standby = true; }},
      {"checkpoint-every", "DURATION",
       "The time between checkpoints. Default: `1s`, or `2m` if an output is BigQuery.",
       [state, &spec](std::string_view text) {
         state().checkpoint_every = parse_duration(text);
         spec.sets_checkpoint_every = true;
       }},
      {"delivery", "GUARANTEE",
       "`exactly-once` (the default) shows output at each checkpoint. `at-least-once` shows it at once, and "
       "may repeat some after a crash.",
       [state](std::string_view text) { state().delivery = parse_delivery(text); }},
      {"reset-step", "NAME", "Discards this step's state, once. A new label, as in `read@2`, does it again.",
       [state](std::string_view text) { state().reset_steps.emplace_back(text); }, repeatable},
      {"memory", "SIZE",
       "Such as `512MB`: the state of keys beyond it goes to disk. It needs no `--state`, and never changes "
       "the output.",
       store(spec.engine.memory, parse_size)},
      {"drain", "",
       "Makes SIGINT and SIGTERM count as the end of input: all windows close, and the job has finished.",
       [&spec](std::string_view) { spec.drain = true; }},
  };
}

}  // namespace

Options options(SourceSpec& spec) {
  const Options inputs{
      {"input", "URI",
       "A file, a quoted glob (`**` too), `-` for standard input, `s3://BUCKET/GLOB`, `gs://BUCKET/GLOB`, "
       "`kafka://HOST:PORT/TOPIC` (`*` too) or a recording. Compressed files are unpacked.",
       append_to(spec.inputs), repeatable},
      {"follow", "", "Waits for files to grow, and takes up new ones that match a glob.",
       [&spec](std::string_view) { spec.follow = true; }},
      {"skip-lost", "",
       "With `--follow`: warns and goes on when lines are gone before they were read, which otherwise fails "
       "the run.",
       [&spec](std::string_view) { spec.skip_lost = true; }},
      {"incremental", "",
       "With `--state`: reads the files or messages that are new, and exits with its windows open for the "
       "next run.",
       [&spec](std::string_view) { spec.incremental = true; }},
  };
  const Options rest{
      {.name = "schema-registry",
       .value = "URL",
       .help = "Where the schemas of Avro, Protobuf and JSON messages are, such as "
               "`https://USER:PASSWORD@HOST:8081`.",
       .set = store(spec.schema_registry),
       .secret = true},
      {"avro-schema", "FILE",
       "The schema of Avro messages without a prefix. For files or with a registry, the one that they are "
       "converted to.",
       store(spec.format.avro_schema, read_schema)},
      {"avro-key-schema", "FILE", "The schema of Avro keys without a prefix.",
       store(spec.avro_key_schema, read_schema)},
      {"proto", "FILE", "The schema of Protobuf messages: a `.proto` file, or a descriptor set.",
       store(spec.proto, [](std::string_view path) { return read_proto(std::string(path)); })},
      {"proto-message", "NAME", "The type of the messages, if `--proto` has several.",
       store(spec.proto_message)},
      {"proto-key-message", "NAME", "The type in `--proto` of keys without a prefix.",
       store(spec.proto_key_message)},
      {"changes", "FORMAT",
       "Makes the source a table, whose rows its records change: `debezium` events, or `upsert` for a "
       "compacted topic.",
       store(spec.changes, parse_change_format)},
      {"primary-key", "FIELD",
       "With `--changes`: a field that tells rows apart. Default: the key of the message.",
       append_to(spec.primary_key), repeatable},
      {"envelope", "KIND",
       "`connect` reads the payloads of Kafka Connect's JSON, with the types of their schemas, as "
       "`--changes` always does. Default: `none`.",
       store(spec.has_envelopes, parse_envelope)},
      {"time", "FIELD",
       "When the event happened: a field, or an expression. Windows and watermarks need it. Default for "
       "Kafka: `_kafka_time`.",
       store(spec.time)},
      {"time-format", "FORMAT",
       "`s`, `ms`, `us`, `ns`, `iso` or a strftime pattern, which ends with `from DATE` if it has no year. "
       "Default: ISO 8601 for text, and for each number the unit that puts it between 1990 and 2100.",
       store(spec.time_format)},
      {"timezone", "ZONE",
       "Such as `Europe/Vienna`, for times without an offset and for calendar windows. Default: `UTC`.",
       [&spec](std::string_view text) { spec.format.zone = spec.zone = text; }},
      {"arrival", "FIELD",
       "When the record arrived: a field, or an expression. It drives `delay` triggers and caps the "
       "watermark.",
       store(spec.arrival)},
      {"arrival-format", "FORMAT", "For the arrival time, if it is not spelled as the event time is.",
       store(spec.arrival_format)},
      {"watermark-delay", "DURATION",
       "How far the watermark trails the highest event time. Default for Kafka and `--follow`: `5s`. Without "
       "it, files are a batch: windows close at its end, and nothing is late.",
       store(spec.watermark_delay, parse_duration)},
      {"idle-timeout", "DURATION",
       "A live partition or file with nothing to read for this long stops holding the watermark; `never` "
       "lets it. Default: `1m`.",
       store(spec.idle_timeout, parse_limit)},
      {"idle-advance", "", "While all live input is idle, the watermark moves on, so the last windows close.",
       [&spec](std::string_view) { spec.idle_advance = true; }},
      {"max-future", "DURATION",
       "A record further ahead of its arrival time is bad; `never` allows any. Default: `1h`.",
       store(spec.max_future, parse_limit)},
      {"time-range", "FROM..TO",
       "A record before `FROM`, or at `TO` or later, is bad. Either may be left out.",
       store(spec.time_range)},
      {"on-bad", "ACTION",
       "`stop` at the first bad record, or `skip` and count it. Default: `stop`, but `skip` for Kafka, "
       "with `--follow` or with a bad output.",
       store(spec.on_bad, parse_on_bad)},
      {"bad-output", "URI",
       "Where unusable records go, with their place and the reason, or `none`. A live job keeps them by "
       "default.",
       store(spec.bad_output)},
      {"start", "POSITION",
       "Where to begin in a topic: `earliest` (the default), `latest`, the group's `committed` offsets, a "
       "time or an age such as `-7d`.",
       store(spec.start)},
      {"stop", "POSITION", "Where to end in a topic: `latest`, a time or an age. Default: nowhere.",
       store(spec.stop)},
      {"group", "ID", "Commits offsets under this name, for lag monitors and `--start committed`.",
       store(spec.group)},
      {"record", "PATH",
       "A new directory for a recording of the input. As `--input`, that gives the same panes again. "
       "With `--state`, each run adds a recording to it.",
       store(spec.record)},
      {"record-keep", "DURATION", "Deletes the parts of the recording that are older. Default: all are kept.",
       store(spec.record_keep, parse_duration)},
  };
  return joined({inputs, format_options(spec.format), rest});
}

Options options(StepSpec& spec) {
  const Options records{
      {"explode", "NAME=EXPRESSION",
       "Makes a record for each item of a list, with the item as the field `NAME`.", append_to(spec.explode),
       repeatable},
      {"derive", "NAME=EXPRESSION", "Adds or replaces a field. Each sees those before it.",
       append_to(spec.derive), repeatable},
      {"where", "EXPRESSION", "Keeps the records for which it is true.", store(spec.where)},
      {"dedupe", "FIELD",
       "Passes the first record with each value and filters its repeats. Nulls never match.",
       store(spec.dedupe)},
      {"dedupe-within", "DURATION",
       "How near in event time a repeat must be. A value is remembered while a repeat could still be "
       "counted.",
       store(spec.dedupe_within, parse_duration)},
      {"key", "FIELD", "Groups by this field. Default: one group.", append_to(spec.keys), repeatable},
  };
  const Options results{
      {"agg", "[NAME=]F(X)",
       "An aggregate, such as `count()`, `sum(price)`, `count_distinct(user)` or `quantile(x, 0.99)`, "
       "perhaps with `filter (where TEST)` after it. Without any, records pass through.",
       append_to(spec.aggregates), repeatable},
      {"empty-windows", "",
       "Also gives a row for each window without records, between a key's first and last.",
       [&spec](std::string_view) { spec.empty_windows = true; }},
      {"having", "EXPRESSION", "Keeps the results for which it is true, such as `count > 5`.",
       store(spec.having)},
      {"top", "N", "Keeps each window's best results, and adds their `rank`.",
       store(spec.top, count_up_to(1'000'000))},
      {"by", "EXPRESSION", "What ranks the top results: the highest is best, and ties go by key.",
       store(spec.by)},
      {"select", "[NAME=]EXPRESSION", "Chooses, orders and computes the columns. `*` is all of them.",
       append_to(spec.select), repeatable},
      {"late-output", "URI",
       "Where records that came too late go, whole, to be read again, or `none`. A live job keeps them by "
       "default.",
       store(spec.late_output)},
  };
  return joined({records, options(spec.windowing), results});
}

Options options(SinkSpec& spec) {
  const Options own{
      {"output", "URI",
       "A `.jsonl`, `.csv`, `.tsv` or `.txt` file, perhaps with `.gz` or `.zst`; a `.parquet` file; a "
       "folder, as `DIR/`; any of those in `s3://BUCKET/` or `gs://BUCKET/`; `kafka://HOST:PORT/TOPIC`, "
       "`sqlite://FILE`, `postgresql://USER@HOST/DATABASE` or `bigquery://PROJECT/DATASET`. A file is "
       "replaced only if the run succeeds or checkpoints. Default: `-`, standard output.",
       store(spec.output)},
      {"output-key", "COLUMN",
       "The key of each message, which chooses its partition, or of a table's rows. Default: the `--key`.",
       append_to(spec.keys), repeatable},
      {"output-format", "FORMAT",
       "`jsonl`, `csv`, `text` or `parquet`, or for a topic `avro` or `protobuf`. Default: by the extension, "
       "else `jsonl`.",
       [&spec](std::string_view text) {
         spec.topic.values.format = schema_format_named(text);
         spec.format.format =
             spec.topic.values.format ? std::nullopt : std::optional{parse_output_format(text)};
       }},
      {"partition-by", "[NAME=]EXPRESSION",
       "Writes each row into a folder `NAME=VALUE` of the output folder, such as `country` or "
       "`day=format_time(_time, '%Y-%m-%d')`.",
       append_to(spec.partitions), repeatable},
      {"compression", "NAME",
       "For Parquet: `snappy` (the default), `zstd`, `gzip`, `lz4`, `brotli` or `none`. For a folder in "
       "another format: `gzip`, `zstd` or `none` (the default).",
       store(spec.format.compression)},
      {"formulas", "ACTION",
       "In CSV output, `guard` (the default) puts `'` before text that a spreadsheet would run; `keep` does "
       "not.",
       store(spec.format.guard_formulas, parse_formulas)},
      {"roll-size", "SIZE",
       "Begins a new output file after this much, such as `100MB`: `out.csv` becomes `out-000001.csv` and so "
       "on. Default for a folder: `128MiB`.",
       store(spec.format.roll.size, parse_size)},
      {"roll-every", "DURATION",
       "Begins a new output file this often, by the system's clock. Default for a live job's folder: `5m`.",
       store(spec.format.roll.every, parse_duration)},
  };
  return joined({own, options(spec.topic), options(spec.table)});
}

Option from_option(std::vector<std::string>& from) {
  return {"from", "NAME", "The source or step to read. Several give their union.", append_to(from),
          repeatable};
}

Options options(JoinSpec& spec) {
  return {
      {"left", "NAME", "A source or a step.", store(spec.left)},
      {"right", "NAME", "Another source or step.", store(spec.right)},
      {"on", "FIELD",
       "A field that must be equal on both sides, or `LEFT_FIELD = RIGHT_FIELD`. Nulls never match.",
       append_to(spec.on), repeatable},
      {"within", "DURATION",
       "The least and the most by which the right record may follow the left, such as `[0s, 10m]` or `[-1m, "
       "1m]`.",
       [&spec](std::string_view text) { spec.within.push_back(parse_signed_duration(text)); }, repeatable},
      {"type", "TYPE", "`inner` (the default), or `left` to keep the left records that find no match.",
       store(spec.type, parse_join_type)},
  };
}

Options options(LookupSpec& spec) {
  const Options own{
      {"input", "PATH", "A file or a glob with the table, which is read before the first record.",
       append_to(spec.inputs), repeatable},
      {"from", "NAME", "In place of `input`: a source or a step with a table that changes.",
       store(spec.from)},
      {"add", "COLUMN", "The only columns that the table adds.", append_to(spec.columns), repeatable},
      {"on", "FIELD", "A field that must equal the table's column of that name, or `EXPRESSION = COLUMN`.",
       append_to(spec.on), repeatable},
      {"prefix", "TEXT", "Goes before the name of each column that the table adds.", store(spec.prefix)},
  };
  return joined({own, format_options(spec.format)});
}

std::vector<OptionGroup> job_options(JobSpec& job) {
  return {{"Connecting to Kafka", options(job.kafka)},
          {"Connecting to S3", options(job.s3)},
          {"Connecting to Google Cloud", options(job.google)},
          {"Keeping state", state_options(job.run)},
          {"Running", run_options(job.run)},
          {"Watching", monitoring_options(job.run)}};
}

Options options(JobSpec& job) {
  Options all;
  for (const OptionGroup& group : job_options(job))
    all.insert(all.end(), group.options.begin(), group.options.end());
  return all;
}

void settle_defaults(JobSpec& job) {
  // Each checkpoint is a load, of which BigQuery allows a table about one a minute.
  const auto loads = [](const std::optional<std::string>& output) {
    return output && is_bigquery_uri(*output);
  };
  const bool has_loads = std::ranges::any_of(job.sinks, loads, &SinkSpec::output) ||
                         std::ranges::any_of(job.steps, loads, &StepSpec::late_output) ||
                         std::ranges::any_of(job.sources, loads, &SourceSpec::bad_output);
  auto& state = job.run.engine.state;
  if (!state || !has_loads) return;
  if (!job.run.sets_checkpoint_every) state->checkpoint_every = std::chrono::minutes{2};
  if (state->checkpoint_every < std::chrono::minutes{1} && is_live(job) && job.run.engine.on_notice) {
    job.run.engine.on_notice(
        in_terms_of(job.file,
                    "WARNING: each checkpoint with rows is a load, and BigQuery allows a table 1,500 a day; "
                    "make --checkpoint-every 1m or more"));
  }
}

}  // namespace tidemark::jobs
