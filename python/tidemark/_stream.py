"""Streams and jobs. Both only describe, never change, and may be used any number of times."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Unpack

from . import _native, _reports, _running
from ._arguments import OPTIONS, expression_of, keys_of, text_of, with_help
from ._batches import BatchCall
from ._errors import JobError
from ._memory_input import MemoryInput
from ._parts import Document, Function, Part, document_of, has_secret, in_order, parts_in
from ._reports import Report
from ._results import Frame, Summary

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from ._options import (
        JoinOptions,
        LookupOptions,
        RunOptions,
        SinkOptions,
        SourceOptions,
        StepOptions,
        Value,
    )


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Address = str | os.PathLike[str]
Record = Mapping[str, Any]
Input = Address | Sequence[Address] | ArrowStream | Iterable[Record]

# The engine rounds sums for a frame as it does for Parquet, to what a column of doubles holds.
TO_PYTHON = {"output": os.devnull, "output-format": "parquet"}

# What a source shares with a lookup is about how a file is spelled.
ONLY_FOR_ADDRESSES = {"follow", "incremental", "record", *(OPTIONS["source"].keys() & OPTIONS["lookup"])} - {
    "unnest"
}

# The options of `run` that a trace does not take over from a job file.
NOT_FOR_TRACES = ("standby", "checkpoint_every", "delivery", "reset_step", "summary", "http")


def input_of(data: Input) -> Any:
    """Addresses as text, and anything else as a `MemoryInput`."""
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data)
    if isinstance(data, list | tuple) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return [os.fsdecode(each) for each in data]
    return MemoryInput(data)


def with_run_options(keys: Mapping[str, Any], options: Mapping[str, object]) -> dict[str, Any]:
    """An option that is None removes the key."""
    given = keys_of("run", options)
    return {key: value for key, value in keys.items() if key.replace("-", "_") not in options} | given


def expressions(plain: Sequence[str], named: Mapping[str, object], method: str) -> object:
    if not plain and not named:
        raise TypeError(f"{method}() needs at least one argument")
    named = {name: expression_of(value) for name, value in named.items()}
    return [*plain, named] if plain and named else named or plain


def has_sessions_without_key(part: object) -> bool:
    """Whether a `select` since the last `agg` has put all records into the same sessions."""
    while isinstance(part, Part) and "agg" not in part.keys:
        if part.role == "window" and part.keys.get("window", "").startswith("session"):
            return "key" not in part.keys
        part = part.keys.get("from")
    return False


@with_help("source", "input")
def read(data: Input, /, *, name: str | None = None, **options: Unpack[SourceOptions]) -> Stream:
    """The records of a file, a glob, a topic or any other address; of a frame; or of an iterable of dicts.

    A frame is anything that has `__arrow_c_stream__`, as those of pandas, Polars, DuckDB and pyarrow do.
    """
    keys = {"input": input_of(data), **keys_of("source", options)}
    for argument in ONLY_FOR_ADDRESSES & options.keys() if isinstance(keys["input"], MemoryInput) else ():
        if keys.get(argument.replace("_", "-"), "false") != "false":
            raise JobError(
                f"{argument}: it is for files and topics, not for a frame or an iterable; remove it"
            )
    return Stream(Part("sources", "input", keys, name), {}, {})


def load(path: Address, /, settings: Mapping[str, Value | None] | None = None) -> Job:
    """Reads a job file. Its variables are looked up each time that it runs.

    `settings` override its keys, as in `{"sinks.table.output": "-"}`, and None removes one.
    """
    given = [
        f"{key}={'' if value is None else text_of(value, key)}" for key, value in (settings or {}).items()
    ]
    return Job(*parts_in(os.fsdecode(path), given))


def profile(
    data: Input, /, *, completeness: Value | None = None, json: bool = False, **options: Unpack[SourceOptions]
) -> Report:
    """Short for `read(data, ...).profile()`."""
    return read(data, **options).profile(completeness=completeness, json=json)


class Stream:
    """Records, or results, that each have an event time and a window. `read` makes the first.

    `key_by` and `window` say how the next `agg` groups. Steps between them and it see records before they are
    in windows, except for `select`.
    """

    __module__ = "tidemark"

    def __init__(self, part: Part, grouping: Mapping[str, Any], run: Mapping[str, Any]) -> None:
        self._part = part
        self._grouping = grouping  # The keys of `key_by` and `window`, which wait for their step.
        self._run = run

    def __repr__(self) -> str:
        roles = (part.name or part.role for part in in_order([self._grouped()]))
        return f"<tidemark.Stream: {', '.join(roles)}>"

    def _repr_svg_(self) -> str:
        from ._drawing import to_svg

        return to_svg(document_of([self._grouped()], {}))

    # Steps on each record.

    def where(self, condition: str, /) -> Stream:
        """Keeps the records for which an expression is true."""
        return self._then("where", where=condition)

    def derive(self, /, *fields: str, **named: Value) -> Stream:
        """Adds or replaces fields, as in `derive(total="price * quantity")`. Each sees those before it."""
        return self._then("derive", derive=expressions(fields, named, "derive"))

    def explode(self, /, *fields: str, **named: str) -> Stream:
        """Makes a record for each item of a list, as in `explode(item="items")`."""
        return self._then("explode", explode=expressions(fields, named, "explode"))

    def select(self, /, *columns: str, **named: Value) -> Stream:
        """Chooses, orders and computes the columns. `"*"` is all of them."""
        key = {key: value for key, value in self._grouping.items() if key == "key"}
        earlier = self._part if self._grouping == key else self._grouped()
        return Stream(earlier, key, self._run)._then("select", select=expressions(columns, named, "select"))

    def dedupe(self, field: str, /, within: Value, **options: Unpack[StepOptions]) -> Stream:
        """Passes the first record with each value, and filters repeats `within` this much event time."""
        return self._then("dedupe", **{**options, "dedupe": field, "dedupe_within": within})

    @with_help("lookup", "input", "from")
    def lookup(self, table: Input | Stream, /, **options: Unpack[LookupOptions]) -> Stream:
        """Adds the columns of a table: a file, a frame, an iterable, or a stream whose rows change."""
        where = {"from": table._grouped()} if isinstance(table, Stream) else {"input": input_of(table)}
        keys = {"from": self._part, "lookup": [{**where, **keys_of("lookup", options)}]}
        return Stream(Part("steps", "lookup", keys), self._grouping, self._run)

    # Steps in Python. A function is called on the engine's threads, for batches in any order. What it gives
    # has the event time and the window of the record that it was given.

    def map(self, function: Callable[[dict[str, Any]], Record], /) -> Stream:
        """Replaces each record with the dict that `function` makes of it."""
        return self._apply("map", function, function)

    def flat_map(self, function: Callable[[dict[str, Any]], Iterable[Record]], /) -> Stream:
        """Replaces each record with the dicts that `function` returns or yields."""
        return self._apply("flat_map", function, function)

    def filter(self, function: Callable[[dict[str, Any]], object], /) -> Stream:
        """Keeps the records for which `function` is true."""
        return self._apply("filter", function, function)

    def map_batches(
        self, function: Callable[[Any], object], /, format: Literal["arrow", "pandas", "polars"] = "arrow"
    ) -> Stream:
        """Replaces each `pyarrow.RecordBatch`, or frame in `format`, with what `function` makes of it.

        A batch has one more column, `_row`. A function that drops, repeats or reorders rows must keep it.
        """
        return self._apply("map_batches", function, BatchCall(function, format))

    # Grouping.

    def key_by(self, /, *fields: str | Sequence[str]) -> Stream:
        """Has the next `agg` group by these fields."""
        if has_sessions_without_key(self._part):
            raise JobError(
                "key_by: select() has already formed sessions without a key; call key_by() before it"
            )
        key = [field for each in fields for field in (each if isinstance(each, list | tuple) else [each])]
        return Stream(self._part, {**self._grouping, **keys_of("step", {"key": key})}, self._run)

    @with_help("step", *("explode", "derive", "where", "dedupe", "dedupe_within", "key", "agg", "select"))
    def window(self, windows: str | None = None, /, **options: Unpack[StepOptions]) -> Stream:
        """Has the next `agg` group by windows such as `"fixed:1h"`, and says when they fire."""
        keys = keys_of("step", {"window": windows, **options})
        return Stream(self._part, {**self._grouping, **keys}, self._run)

    def agg(self, /, *aggregates: str, **named: str) -> Stream:
        """A row for each key and window, as in `agg("count()", revenue="sum(price)")`."""
        return self.step(agg=expressions(aggregates, named, "agg"))  # type: ignore[arg-type]

    def top(self, count: int, /, by: str) -> Stream:
        """Keeps each window's results that are highest `by` an expression, and adds their `rank`."""
        return self.step(top=count, by=by)

    @with_help("step")
    def step(self, /, **options: Unpack[StepOptions]) -> Stream:
        """A whole step of a job file, with any of its keys."""
        keys = {"from": self._part, **self._grouping, **keys_of("step", options)}
        role = next((role for role in ("agg", "top") if role in keys), "step")
        return Stream(Part("steps", role, keys), {}, self._run)

    # Several streams.

    def union(self, /, *others: Stream) -> Stream:
        """The rows of all. Its watermark is the lowest of theirs."""
        streams = (self, *others)
        if any(stream._grouping for stream in streams):
            raise JobError(
                "union: a stream has a key or a window but no agg(); call key_by() and window() after it"
            )
        run = {key: value for stream in streams for key, value in stream._run.items()}
        return Stream(Part("steps", "union", {"from": [stream._part for stream in streams]}), {}, run)

    @with_help("join", "left", "right")
    def join(
        self,
        other: Stream,
        /,
        *,
        lateness: Value | None = None,
        late_output: Address | None = None,
        **options: Unpack[JoinOptions],
    ) -> Stream:
        """Pairs records that are near in event time.

        Each field has its side's name and a dot before it: `left` and `right`, unless the stream is `named`.
        """
        sides = {
            side: (stream if stream._grouped().name else stream.named(side))._grouped()
            for side, stream in (("left", self), ("right", other))
        }
        keys = {"join": {**sides, **keys_of("join", options)}}
        keys |= keys_of("step", {"lateness": lateness, "late_output": late_output})
        return Stream(Part("steps", "join", keys), {}, {**other._run, **self._run})

    def named(self, name: str, /) -> Stream:
        """Names the last step, for messages, the dashboard, joins and checkpoints."""
        return Stream(Part("steps", name, {"from": self._part}, name), self._grouping, self._run)

    # Results.

    @with_help("sink", "output")
    def write(
        self, output: Address = "-", /, *, name: str | None = None, **options: Unpack[SinkOptions]
    ) -> Job:
        """A job that writes the stream to a file, a folder, a topic or a table. It has yet to be `run`."""
        return self._into({**keys_of("sink", {"output": output, **options})}, name)

    def collect(self, /, *, panes: bool = False, **options: Unpack[RunOptions]) -> Frame:
        """Runs the stream to its end, and gives the results that stand then, or else all its `panes`.

        It takes the options of `Job.run`.
        """
        return _running.collect(self._into(TO_PYTHON, "frame")._document(options), panes)

    def to_arrow(self, /, *, panes: bool = False, **options: Unpack[RunOptions]) -> pyarrow.Table:
        """Short for `collect(...).to_arrow()`."""
        return self.collect(panes=panes, **options).to_arrow()

    def to_pandas(self, /, *, panes: bool = False, **options: Unpack[RunOptions]) -> pandas.DataFrame:
        """Short for `collect(...).to_pandas()`."""
        return self.collect(panes=panes, **options).to_pandas()

    def to_polars(self, /, *, panes: bool = False, **options: Unpack[RunOptions]) -> polars.DataFrame:
        """Short for `collect(...).to_polars()`."""
        return self.collect(panes=panes, **options).to_polars()

    def to_dicts(self, /, *, panes: bool = False, **options: Unpack[RunOptions]) -> list[dict[str, Any]]:
        """Short for `collect(...).to_dicts()`."""
        return self.collect(panes=panes, **options).to_dicts()

    def records(self, /, **options: Unpack[RunOptions]) -> Iterator[dict[str, Any]]:
        """Runs the stream, and yields each record or pane as it comes. Leaving the loop ends the run.

        It takes the options of `Job.run`. With `state`, the next run repeats what no checkpoint had passed.
        """
        return _running.records(self._into(TO_PYTHON, "records")._document(options))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.records()

    # Reports.

    def profile(
        self, /, *, completeness: Value | None = None, json: bool = False, **options: Unpack[RunOptions]
    ) -> Report:
        """Measures how far out of order a source's events are, and recommends a watermark delay.

        With `json`, the report has its figures as `data`. The options of `Job.run` say how to connect.
        """
        source = self._part
        if source.section != "sources":
            raise JobError("profile: it is for a source; call it on what read() returns")
        with _reports.scratch_folder() as folder:
            keys = dict(source.keys)
            if isinstance(keys["input"], MemoryInput):
                copy = folder / "frame.jsonl"
                read(keys["input"].data, timezone=keys.get("timezone")).write(copy).run()
                keys["input"] = str(copy)
            job = Stream(Part("sources", "input", keys, source.name), {}, self._run).write()
            return _reports.profile(job.with_options(**options).to_yaml(), completeness, json)

    def trace(self, /, *key: Value, **options: Unpack[RunOptions]) -> Report:
        """Runs the stream, and tells what becomes of the records of one key: a value for each field."""
        with _reports.scratch_folder() as folder:
            page = folder / "trace.html"
            tracing = {**options, "state": None, "trace": key or "", "trace_html": page}
            document = self.write(os.devnull)._document(dict.fromkeys(NOT_FOR_TRACES) | tracing)
            _running.run(_reports.without_side_effects(document))
            return Report(page.read_text(encoding="utf-8"), f"<the story of {', '.join(map(str, key))}>")

    def bench(self, /, **options: Value | Sequence[Value]) -> Report:
        """Short for `write().bench(...)`."""
        return self.write().bench(**options)

    def _then(self, role: str, /, **options: object) -> Stream:
        part = Part("steps", role, {"from": self._part, **keys_of("step", options)})
        return Stream(part, self._grouping, self._run)

    def _apply(self, kind: str, function: object, call: Callable[[Any], object]) -> Stream:
        if not callable(function):
            raise TypeError(f"{kind}() takes a function; for an expression, use where() or derive()")
        name = getattr(function, "__name__", "")
        part = Part(
            "steps", name if name.isidentifier() else kind, {"from": self._part}, None, Function(kind, call)
        )
        return Stream(part, self._grouping, self._run)

    def _grouped(self) -> Part:
        """With the key and the window that no `agg` has taken."""
        return (
            Part("steps", "window", {"from": self._part, **self._grouping}) if self._grouping else self._part
        )

    def _into(self, keys: Mapping[str, Any], name: str | None) -> Job:
        return Job([Part("sinks", "output", {"from": self._grouped(), **keys}, name)], self._run)


class Job:
    """Sinks, and all that leads to them: what a job file says. `a + b` is one job with the sinks of both."""

    __module__ = "tidemark"

    def __init__(self, parts: Sequence[Part], run: Mapping[str, Any]) -> None:
        self._parts = parts
        self._run = run

    def __add__(self, other: Job) -> Job:
        if not isinstance(other, Job):
            return NotImplemented
        return Job([*self._parts, *other._parts], {**self._run, **other._run})

    def __repr__(self) -> str:
        sections = self._document({}).sections
        names = (
            f"{section} {', '.join(sections[section])}"
            for section in ("sources", "steps", "sinks")
            if sections[section]
        )
        return f"<tidemark.Job: {'; '.join(names)}>"

    def _repr_svg_(self) -> str:
        from ._drawing import to_svg

        return to_svg(self._document({}))

    @with_help("run")
    def run(self, /, **options: Unpack[RunOptions]) -> Summary:
        """Runs until the input ends, or Ctrl-C stops it as it does the program."""
        return _running.run(self._document(options))

    def with_options(self, /, **options: Unpack[RunOptions]) -> Job:
        """The same job with these options of `run`, which a job file then has too. None removes one."""
        return Job(self._parts, with_run_options(self._run, options))

    def check(self, /, **options: Unpack[RunOptions]) -> list[str]:
        """Raises a `JobError` with all its mistakes. It reads the start of files, and writes nothing.

        With `state`, it also refuses what a run would, and returns a line for each step's state.
        """
        with _running.native_job(self._document(options)) as job:
            return job.check()

    def graph(self, language: Literal["mermaid", "graphviz"] = "mermaid") -> str:
        """The engine's own steps, with their windows and how they are fused."""
        if language not in ("mermaid", "graphviz"):
            raise JobError(f'language: expected "mermaid" or "graphviz", but found "{language}"')
        with _running.native_job(self._document({})) as job:
            return job.draw(language == "graphviz")

    def stream(self, name: str, /) -> Stream:
        """What the source or step of this name gives, to collect or to go on from."""
        parts = {part.name: part for part in in_order(self._parts) if part.name and part.section != "sinks"}
        if name not in parts:
            raise JobError(f'there is no source or step "{name}"; {_native.suggest_name(name, list(parts))}')
        return Stream(parts[name], {}, self._run)

    def to_yaml(self) -> str:
        """The job file, which `tidemark run` takes. The variables of a loaded one stay variables."""
        return self._document({}).to_yaml()

    def save(self, path: Address, /) -> None:
        """Writes the job file. If it may have a password or a token, only its owner can read it."""
        document = self._document({})
        text, file = document.to_yaml(), Path(path)
        if has_secret(document.sections):
            file.touch(0o600)
            if file.is_file():
                file.chmod(0o600)
        file.write_text(text, encoding="utf-8")

    def bench(self, /, **options: Value | Sequence[Value]) -> Report:
        """Measures latency under a steady load. It takes the flags of `tidemark bench`; a list is a sweep."""
        return _reports.bench(self.to_yaml(), options)

    def _document(self, options: Mapping[str, object]) -> Document:
        return document_of(self._parts, with_run_options(self._run, options))
