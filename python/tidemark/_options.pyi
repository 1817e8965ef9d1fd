"""The keys of a job file, as keyword arguments. python/make_stubs.py writes this file."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta, tzinfo
from os import PathLike
from typing import TypeAlias, TypedDict

Value: TypeAlias = str | float | timedelta | date | tzinfo | PathLike[str]
Values: TypeAlias = Value | Sequence[Value | None]
NamedValues: TypeAlias = Value | Mapping[str, Value] | Sequence[Value | Mapping[str, Value]]

class SourceOptions(TypedDict, total=False):
    follow: bool | None
    """Waits for files to grow, and takes up new ones that match a glob."""
    skip_lost: bool | None
    """With `follow`: warns and goes on when lines are gone before they were read, which otherwise fails the
    run."""
    incremental: bool | None
    """With `state`: reads the files or messages that are new, and exits with its windows open for the next
    run."""
    format: Value | None
    """`jsonl`, `csv`, `text`, `parquet`, `avro` or `w3c`. Default: by the extension, else `jsonl`."""
    separator: Value | None
    """Between CSV cells, such as `;` or `tab`. Default: what the header uses."""
    header_line: Value | None
    """The line of a CSV header that is under a title. Default: it is looked for."""
    columns: Values | None
    """The columns of CSV without a header, with commas between."""
    quote: Value | None
    """What encloses a CSV cell, or `none`. Default: a double quote, which between tabs must close on its
    line."""
    comment: Value | None
    """Passes over the lines of CSV that start with it."""
    decimal_comma: Values | None
    """A CSV column whose numbers are written like `1.234,5`."""
    thousands_comma: Values | None
    """A CSV column whose numbers are written like `1,234.5`."""
    encoding: Value | None
    """Such as `windows-1252` or `utf-16`. Default: `utf-8`."""
    pattern: Value | None
    """For text: each `(?P<name>...)` becomes a field beside `line`. A line that does not match is bad."""
    unnest: Value | None
    """Makes a record of each item of this list, before `time` applies. The fields around the list stay in
    reach."""
    schema_registry: Value | None
    """Where the schemas of Avro, Protobuf and JSON messages are, such as
    `https://USER:PASSWORD@HOST:8081`."""
    avro_schema: Value | None
    """The schema of Avro messages without a prefix. For files or with a registry, the one that they are
    converted to."""
    avro_key_schema: Value | None
    """The schema of Avro keys without a prefix."""
    proto: Value | None
    """The schema of Protobuf messages: a `.proto` file, or a descriptor set."""
    proto_message: Value | None
    """The type of the messages, if `proto` has several."""
    proto_key_message: Value | None
    """The type in `proto` of keys without a prefix."""
    changes: Value | None
    """Makes the source a table, whose rows its records change: `debezium` events, or `upsert` for a compacted
    topic."""
    primary_key: Values | None
    """With `changes`: a field that tells rows apart. Default: the key of the message."""
    envelope: Value | None
    """`connect` reads the payloads of Kafka Connect's JSON, with the types of their schemas, as `changes`
    always does. Default: `none`."""
    time: Value | None
    """When the event happened: a field, or an expression. Windows and watermarks need it. Default for Kafka:
    `_kafka_time`."""
    time_format: Value | None
    """`s`, `ms`, `us`, `ns`, `iso` or a strftime pattern, which ends with `from DATE` if it has no year.
    Default: ISO 8601 for text, and for each number the unit that puts it between 1990 and 2100."""
    timezone: Value | None
    """Such as `Europe/Vienna`, for times without an offset and for calendar windows. Default: `UTC`."""
    arrival: Value | None
    """When the record arrived: a field, or an expression. It drives `delay` triggers and caps the
    watermark."""
    arrival_format: Value | None
    """For the arrival time, if it is not spelled as the event time is."""
    watermark_delay: Value | None
    """How far the watermark trails the highest event time. Default for Kafka and `follow`: `5s`. Without it,
    files are a batch: windows close at its end, and nothing is late."""
    idle_timeout: Value | None
    """A live partition or file with nothing to read for this long stops holding the watermark; `never` lets
    it. Default: `1m`."""
    idle_advance: bool | None
    """While all live input is idle, the watermark moves on, so the last windows close."""
    max_future: Value | None
    """A record further ahead of its arrival time is bad; `never` allows any. Default: `1h`."""
    time_range: Values | None
    """A record before `FROM`, or at `TO` or later, is bad. Either may be left out."""
    on_bad: Value | None
    """`stop` at the first bad record, or `skip` and count it. Default: `stop`, but `skip` for Kafka, with
    `follow` or with a bad output."""
    bad_output: Value | None
    """Where unusable records go, with their place and the reason, or `none`. A live job keeps them by
    default."""
    start: Value | None
    """Where to begin in a topic: `earliest` (the default), `latest`, the group's `committed` offsets, a time
    or an age such as `-7d`."""
    stop: Value | None
    """Where to end in a topic: `latest`, a time or an age. Default: nowhere."""
    group: Value | None
    """Commits offsets under this name, for lag monitors and `start committed`."""
    record: Value | None
    """A new directory for a recording of the input. As `input`, that gives the same panes again. With
    `state`, each run adds a recording to it."""
    record_keep: Value | None
    """Deletes the parts of the recording that are older. Default: all are kept."""

class StepOptions(TypedDict, total=False):
    explode: NamedValues | None
    """Makes a record for each item of a list, with the item as the field `NAME`."""
    derive: NamedValues | None
    """Adds or replaces a field. Each sees those before it."""
    where: Value | None
    """Keeps the records for which it is true."""
    dedupe: Value | None
    """Passes the first record with each value and filters its repeats. Nulls never match."""
    dedupe_within: Value | None
    """How near in event time a repeat must be. A value is remembered while a repeat could still be
    counted."""
    key: Values | None
    """Groups by this field. Default: one group."""
    window: Value | None
    """`global` (the default), `fixed:1m`, `sliding:1h/1m` (size/period), `session:30m` (gap), or on the
    calendar `days:1`, `weeks:1`, `months:1`, `years:1`."""
    window_offset: Value | None
    """Starts fixed, sliding and calendar windows this much later."""
    timestamp: Value | None
    """The event time of a pane: its window's `end` (the default), or its `earliest` or `latest` record."""
    lateness: Value | None
    """How long a window still takes records after the watermark passes its end. Default: `0`."""
    trigger: Value | None
    """When a window fires, such as `watermark(early=delay(1m), late=count(1))` or `repeat(count(100))`.
    Default: at the watermark, then for each late record."""
    mode: Value | None
    """What a window's later panes hold: only new records (`discarding`), all so far (`accumulating`), or all
    so far after a retraction of the earlier pane (`retracting`). Needed if a window can fire twice."""
    on_time: Value | None
    """Emits the on-time pane `always` (the default) or only if `non-empty`."""
    closing: Value | None
    """Emits a pane as the window expires `always` or only if `non-empty` (the default)."""
    agg: NamedValues | None
    """An aggregate, such as `count()`, `sum(price)`, `count_distinct(user)` or `quantile(x, 0.99)`, perhaps
    with `filter (where TEST)` after it. Without any, records pass through."""
    empty_windows: bool | None
    """Also gives a row for each window without records, between a key's first and last."""
    having: Value | None
    """Keeps the results for which it is true, such as `count > 5`."""
    top: Value | None
    """Keeps each window's best results, and adds their `rank`."""
    by: Value | None
    """What ranks the top results: the highest is best, and ties go by key."""
    select: NamedValues | None
    """Chooses, orders and computes the columns. `*` is all of them."""
    late_output: Value | None
    """Where records that came too late go, whole, to be read again, or `none`. A live job keeps them by
    default."""

class JoinOptions(TypedDict, total=False):
    on: Values | None
    """A field that must be equal on both sides, or `LEFT_FIELD = RIGHT_FIELD`. Nulls never match."""
    within: Values | None
    """The least and the most by which the right record may follow the left, such as `[0s, 10m]` or `[-1m,
    1m]`."""
    type: Value | None
    """`inner` (the default), or `left` to keep the left records that find no match."""

class LookupOptions(TypedDict, total=False):
    add: Values | None
    """The only columns that the table adds."""
    on: Values | None
    """A field that must equal the table's column of that name, or `EXPRESSION = COLUMN`."""
    prefix: Value | None
    """Goes before the name of each column that the table adds."""
    format: Value | None
    """`jsonl`, `csv`, `text`, `parquet`, `avro` or `w3c`. Default: by the extension, else `jsonl`."""
    separator: Value | None
    """Between CSV cells, such as `;` or `tab`. Default: what the header uses."""
    header_line: Value | None
    """The line of a CSV header that is under a title. Default: it is looked for."""
    columns: Values | None
    """The columns of CSV without a header, with commas between."""
    quote: Value | None
    """What encloses a CSV cell, or `none`. Default: a double quote, which between tabs must close on its
    line."""
    comment: Value | None
    """Passes over the lines of CSV that start with it."""
    decimal_comma: Values | None
    """A CSV column whose numbers are written like `1.234,5`."""
    thousands_comma: Values | None
    """A CSV column whose numbers are written like `1,234.5`."""
    encoding: Value | None
    """Such as `windows-1252` or `utf-16`. Default: `utf-8`."""
    pattern: Value | None
    """For text: each `(?P<name>...)` becomes a field beside `line`. A line that does not match is bad."""
    unnest: Value | None
    """Makes a record of each item of this list, before `time` applies. The fields around the list stay in
    reach."""

class SinkOptions(TypedDict, total=False):
    output_key: Values | None
    """The key of each message, which chooses its partition, or of a table's rows. Default: the `key`."""
    output_format: Value | None
    """`jsonl`, `csv`, `text` or `parquet`, or for a topic `avro` or `protobuf`. Default: by the extension,
    else `jsonl`."""
    partition_by: NamedValues | None
    """Writes each row into a folder `NAME=VALUE` of the output folder, such as `country` or
    `day=format_time(_time, '%Y-%m-%d')`."""
    compression: Value | None
    """For Parquet: `snappy` (the default), `zstd`, `gzip`, `lz4`, `brotli` or `none`. For a folder in another
    format: `gzip`, `zstd` or `none` (the default)."""
    formulas: Value | None
    """In CSV output, `guard` (the default) puts `'` before text that a spreadsheet would run; `keep` does
    not."""
    roll_size: Value | None
    """Begins a new output file after this much, such as `100MB`: `out.csv` becomes `out-000001.csv` and so
    on. Default for a folder: `128MiB`."""
    roll_every: Value | None
    """Begins a new output file this often, by the system's clock. Default for a live job's folder: `5m`."""
    output_header: NamedValues | None
    """Gives each message a header with the column's text. `_headers` passes on those that were read."""
    tombstones: bool | None
    """Writes a retraction as a message without a value, and adds the window to each key, so that a compacted
    topic holds the current rows."""
    output_schema: Value | None
    """Writes messages in the schema of an `.avsc` file, a `.proto` file or a descriptor set. Default: the
    subject's latest schema, or else one that is derived from the columns."""
    output_message: Value | None
    """The Protobuf type to write, if the schema has several."""
    output_schema_registry: Value | None
    """Where the schemas of the messages are registered. Default: the `schema_registry`."""
    output_subject: Value | None
    """The subject of the values' schema, in which `{topic}` and `{record}` stand for the names of the topic
    and the type. Default: `{topic}-value`."""
    output_key_format: Value | None
    """`text` (the default), `avro` or `protobuf`, for the keys of messages."""
    output_key_schema: Value | None
    """As `output_schema`, for keys."""
    output_key_message: Value | None
    """As `output_message`, for keys."""
    table: Value | None
    """The table in the database of `output`."""
    write: Value | None
    """`append` adds rows, `upsert` keeps one for each key and window, and `replace` first deletes the old
    rows. Default: `upsert` for aggregates or with `output_key`, else `append`. BigQuery cannot upsert. For a
    folder, `append` adds to the parts of earlier runs."""
    create: Value | None
    """Creates the table `if-needed` (the default) or `never`."""
    column_type: NamedValues | None
    """For Parquet or a new table: `boolean`, `integer`, `real`, `number`, `text`, `time` or `json`. Default:
    that of the values."""
    bigquery_schema: Value | None
    """For a new or replaced BigQuery table: its columns, as `bq show --schema` prints them."""
    retry_for: Value | None
    """How long to wait for a database that is locked or away. Default: `5m`."""

class RunOptions(TypedDict, total=False):
    kafka_config: Value | None
    """Lines of `NAME=VALUE` with librdkafka's properties, as for TLS and SASL."""
    kafka_option: NamedValues | None
    """One property, which overrides the file. Keep passwords in the file, where `ps` does not show them."""
    s3_endpoint: Value | None
    """Another server for `s3://`, such as MinIO's. Default: `AWS_ENDPOINT_URL`, else Amazon's."""
    s3_region: Value | None
    """Default: `AWS_REGION`, the profile's, or else the bucket's own."""
    s3_profile: Value | None
    """A profile in `~/.aws`. Default: `AWS_ACCESS_KEY_ID` and its secret, `AWS_PROFILE`, or `default`."""
    s3_instance_credentials: bool | None
    """Asks the instance's or the container's metadata service, if nothing else has credentials."""
    s3_retry_for: Value | None
    """How long to wait for a server that is down. Default: `5m`."""
    google_key_file: Value | None
    """A service account's JSON key. Default: `GOOGLE_APPLICATION_CREDENTIALS`."""
    google_token: Value | None
    """An access token. Default: `GOOGLE_OAUTH_ACCESS_TOKEN`, where `ps` does not show it."""
    google_token_command: Value | None
    """A shell command that prints an access token, such as `gcloud auth print-access-token`."""
    google_retry_for: Value | None
    """How long to wait for a service that is down. Default: `5m`."""
    storage_endpoint: Value | None
    """Another server for `gs://`. Default: `STORAGE_EMULATOR_HOST`, else Google's."""
    bigquery_endpoint: Value | None
    """Another server for `bigquery://`. Default: `BIGQUERY_EMULATOR_HOST`, else Google's."""
    state: Value | None
    """Keeps checkpoints there, so that the same command goes on after a stop or a crash."""
    standby: bool | None
    """While another run has the `state`, waits, and takes over when that ends or dies."""
    checkpoint_every: Value | None
    """The time between checkpoints. Default: `1s`, or `2m` if an output is BigQuery."""
    delivery: Value | None
    """`exactly-once` (the default) shows output at each checkpoint. `at-least-once` shows it at once, and may
    repeat some after a crash."""
    reset_step: Values | None
    """Discards this step's state, once. A new label, as in `read@2`, does it again."""
    memory: Value | None
    """Such as `512MB`: the state of keys beyond it goes to disk. It needs no `state`, and never changes the
    output."""
    drain: bool | None
    """Makes SIGINT and SIGTERM count as the end of input: all windows close, and the job has finished."""
    max_dropped: Value | None
    """Fails the run if a step drops more of its records, such as `1%`, as late or bad. Default: only if all
    are bad, or nearly all of a live job's recent ones."""
    summary: Value | None
    """Where the counts of the run go, as JSON."""
    rate: Value | None
    """Reads at most this many records a second."""
    speed: Value | None
    """Replays at this many times the pace at which the records arrived, or else happened."""
    threads: Value | None
    """Default: one for each core. It never changes the output."""
    batch_size: Value | None
    """How many records move together. It never changes the output."""
    status_every: Value | None
    """Logs the watermark and the counts this often, if they have changed, or `never`. Default: a line that is
    redrawn on a terminal, or else `10s` for live input."""
    http: Value | None
    """Serves a dashboard, `/status`, `/metrics` and `/healthz`: on a port such as `8080` for this machine
    alone, or on `HOST:PORT`."""
    trace: Values | None
    """Tells what becomes of each record of one key. Give a value for each `key`."""
    trace_html: Value | None
    """Also draws that key's records, windows and panes on a page."""
