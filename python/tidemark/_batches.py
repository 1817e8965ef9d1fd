"""Calls a user's function with a batch of columns, and finds where each row of its result came from."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import Any

from . import _native
from ._errors import JobError
from ._results import library, to_pandas

ROW = "_row"
FORMATS = ("arrow", "pandas", "polars")


class BatchCall:
    """The engine gives each result the event time and the window of the row that it came from."""

    def __init__(self, function: Callable[[Any], object], format: str) -> None:
        if format not in FORMATS:
            raise JobError(f'format: expected "arrow", "pandas" or "polars", but found "{format}"')
        for name in {"pyarrow", format} - {"arrow"}:
            library(name, "map_batches()")
        self._function, self._format = function, format

    def __call__(self, table: _native.Table) -> tuple[object, bytes]:
        import pyarrow as pa
        import pyarrow.compute as pc

        rows = array("I", range(len(table)))
        numbers = pa.Array.from_buffers(pa.uint32(), len(rows), [None, pa.py_buffer(rows)]).cast(pa.int64())
        batch = pa.RecordBatchReader.from_stream(table).read_next_batch()
        if ROW in batch.schema.names:
            raise ValueError(
                f"the records have a field {ROW}, which map_batches adds; rename it with select()"
            )
        result = self._as_table(self._function(self._in_format(batch.append_column(ROW, numbers))))

        if ROW not in result.column_names:
            if len(result) not in (0, len(rows)):
                raise ValueError(
                    f"the function gave {len(result)} rows for {len(rows)}; keep the column {ROW}, which "
                    "tells the event time and the window of each"
                )
            return result, rows[: len(result)].tobytes()
        origins = result[ROW].cast(pa.int64()).combine_chunks()
        least, most = (end.as_py() or 0 for end in pc.min_max(origins).values())
        if origins.null_count or least < 0 or most >= len(rows):
            raise ValueError(
                f"the function gave a {ROW} that was not in its batch; leave that column as it is"
            )
        narrow = origins.cast(pa.uint32())
        return result.drop_columns(ROW), bytes(narrow.buffers()[1] or b"")[4 * narrow.offset :][
            : 4 * len(narrow)
        ]

    def _in_format(self, batch: Any) -> object:
        if self._format == "polars":
            return library("polars", "map_batches()").DataFrame(batch)
        return to_pandas(batch) if self._format == "pandas" else batch

    @staticmethod
    def _as_table(result: Any) -> Any:
        import pyarrow as pa

        # Of the index of a pandas frame, only the levels with names are data.
        if hasattr(result, "reset_index"):
            named = [name for name in result.index.names if name is not None and name not in result]
            return pa.Table.from_pandas(result.reset_index(named) if named else result, preserve_index=False)
        if not hasattr(result, "__arrow_c_stream__") and not isinstance(result, dict):
            raise TypeError(
                f"the function gave an object of the type {type(result).__name__}; return a batch, a "
                "frame or a dict of columns"
            )
        return pa.table(result)
