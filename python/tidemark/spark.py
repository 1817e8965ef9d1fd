"""Runs a keyed batch job on a Spark cluster.

Spark partitions a frame by the job's key, and each task runs the native engine on its part through
`mapInArrow`. The package must be installed wherever Spark runs Python.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import StructField, StructType, TimestampNTZType, TimestampType

from . import _native, _running
from ._errors import Error, JobError
from ._memory_input import MemoryInput
from ._parts import Document, with_variables
from ._results import Frame
from ._splitting import partition_columns
from ._stream import TO_PYTHON, Job, Stream, read

if TYPE_CHECKING:
    from ._options import SourceOptions

__all__ = ["run", "source"]

Batches = Iterator[pa.RecordBatch]


def source(*, name: str | None = None, **options: Unpack[SourceOptions]) -> Stream:
    """Stands for the frame that `run` is given. It takes the options of `tidemark.read`."""
    return read((), name=name, **options)


def run(job: Stream | Job, frame: DataFrame, schema: StructType | str | None = None) -> DataFrame:
    """The job's final results, with `frame` in place of the input of its one source.

    With a `schema` the result is lazy, as Spark's frames are. Without one the job runs at once, and Spark
    keeps the results, since only they can tell their types.
    """
    document = document_for(job)
    names = frame.columns
    keys = partition_columns(document, names)
    frame = with_plain_names(frame)
    if keys:
        # A task then sees each key's records in the frame's order, on which `first` and the like may depend.
        numbered = frame.withColumn("position", functions.monotonically_increasing_id())
        parts = numbered.repartition(*(as_key(frame.schema[names.index(key)]) for key in keys))
        frame = parts.sortWithinPartitions("position").drop("position")
    task = Task(document, names)
    # Mistakes in the job are raised here, and not in every task.
    without_rows = task.results_of(arrow_schema_of(frame).empty_table().rename_columns(names))
    if schema is None:
        return with_types_of_results(task, frame, without_rows.to_arrow().schema)
    wanted = arrow_schema_of(frame.sparkSession.createDataFrame([], schema))
    check_columns(wanted.names, without_rows)
    return frame.mapInArrow(lambda batches: conformed(task(batches), wanted), schema)


def as_key(field: StructField) -> Column:
    """Times that differ by less than a millisecond are one key to the engine."""
    column = functions.col(field.name)
    is_time = isinstance(field.dataType, TimestampType | TimestampNTZType)
    return functions.date_trunc("millisecond", column) if is_time else column


def check_columns(names: list[str], results: Frame) -> None:
    """A misspelt one would be all null."""
    for name in names:
        if name not in results.columns and not results._table.may_lack_columns():
            advice = _native.suggest_name(name, results.columns)
            raise JobError(f'schema: the results have no column "{name}"; {advice}')


def with_plain_names(frame: DataFrame) -> DataFrame:
    """Spark takes the dot in a name such as `PM2.5` for a path."""
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))


def arrow_schema_of(frame: DataFrame) -> pa.Schema:
    return frame.limit(0).toArrow().schema


def document_for(job: Stream | Job) -> Document:
    """With one sink, which gives its rows to Python."""
    document = (job.write() if isinstance(job, Stream) else job)._document({})
    sinks = document.sections["sinks"]
    for name, keys in sinks.items():
        if len(sinks) > 1 or keys.keys() - {"from", "output"} or keys.get("output", "-") != "-":
            raise JobError(
                f"sinks.{name}: on Spark a job gives one frame, and writes nothing; pass a stream, such as "
                "job.stream(NAME), and write the result with Spark"
            )
        keys |= TO_PYTHON
    for keys in document.sections["sources"].values():
        keys.pop("input", None)
    # Spark gives a task one core.
    document.sections["run"] = {"threads": "1", "status-every": "never", **document.sections["run"]}
    # The executors have other environments.
    return document._replace(sections=with_variables(document.sections), sources={})


class Task:
    """What Spark sends to each of its workers."""

    def __init__(self, document: Document, columns: list[str]) -> None:
        self._document, self._columns = document, columns

    def __call__(self, batches: Batches) -> Iterator[pa.Table]:
        named = (batch.rename_columns(self._columns) for batch in batches)
        if (first := next(named, None)) is not None:
            rows = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], named))
            yield self.results_of(rows).to_arrow()

    def results_of(self, rows: object) -> Frame:
        [name] = self._document.sections["sources"]
        document = self._document._replace(sources={name: MemoryInput(rows)})
        return _running.collect(document, panes=False)


def conformed(tables: Iterator[pa.Table], schema: pa.Schema) -> Batches:
    """A column that a task's results lack is null. No cast may change a value."""
    for table in tables:
        columns = []
        for field in schema:
            has_values = field.name in table.column_names and table[field.name].null_count < len(table)
            try:
                columns.append(
                    table[field.name].cast(field.type) if has_values else pa.nulls(len(table), field.type)
                )
            except pa.ArrowException as error:
                raise Error(
                    f'the column "{field.name}" is not of the type {field.type}: {error}; give another schema'
                ) from None
        yield from pa.table(columns, schema=schema).to_batches()


def with_types_of_results(task: Task, frame: DataFrame, without_rows: pa.Schema) -> DataFrame:
    """The tasks keep their results as bytes, until all have said what types they have."""
    kept = frame.mapInArrow(packing(task), "types binary, rows binary").localCheckpoint()
    found = sorted(bytes(row.types) for row in kept.select("types").distinct().collect())
    schema = common_schema([pa.ipc.read_schema(pa.py_buffer(types)) for types in found], without_rows)
    empty = frame.sparkSession.createDataFrame(schema.empty_table())
    wanted = arrow_schema_of(empty)

    def unpack(batches: Batches) -> Batches:
        blobs = (blob.as_buffer() for batch in batches for blob in batch["rows"])
        return conformed((pa.ipc.open_stream(blob).read_all() for blob in blobs), wanted)

    return kept.mapInArrow(unpack, empty.schema)


def packing(task: Task) -> Callable[[Batches], Batches]:
    def pack(batches: Batches) -> Batches:
        for table in task(batches):
            known = (
                field if table[field.name].null_count < len(table) else field.with_type(pa.null())
                for field in table.schema
            )
            types = pa.schema(known).serialize().to_pybytes()
            for batch in table.to_batches():
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, batch.schema) as writer:
                    writer.write_batch(batch)
                yield pa.RecordBatch.from_pydict({"types": [types], "rows": [sink.getvalue().to_pybytes()]})

    return pack


def common_schema(schemas: list[pa.Schema], without_rows: pa.Schema) -> pa.Schema:
    """As for one run's results, columns whose values have nothing else in common are text."""
    names = dict.fromkeys(name for schema in (without_rows, *schemas) for name in schema.names)
    fields: list[Any] = []
    for name in names:
        own = [pa.schema([schema.field(name)]) for schema in schemas if name in schema.names]
        try:
            field = (
                pa.unify_schemas(own, promote_options="permissive").field(0)
                if own
                else pa.field(name, pa.null())
            )
        except pa.ArrowException:
            field = pa.field(name, pa.string())
        if pa.types.is_null(field.type):
            field = without_rows.field(name) if name in without_rows.names else pa.field(name, pa.string())
        fields.append(field)
    return pa.schema(fields)
