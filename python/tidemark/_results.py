"""What a run gives back."""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


def library(name: str, user: str) -> Any:
    """Imports a package that Tidemark does not depend on."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(
            f"{user} needs {name}; install it with: pip install {name}", name=name
        ) from None


def to_pandas(columns: pyarrow.Table | pyarrow.RecordBatch) -> pandas.DataFrame:
    """Whole numbers with nulls are `Int64`. As the usual floats, long ids would lose their last digits."""
    import pandas
    import pyarrow

    frame = columns.to_pandas()
    for place, column in enumerate(columns.columns):
        if column.type == pyarrow.int64() and column.null_count:
            frame.isetitem(place, column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype()))
    return frame


class Summary(SimpleNamespace):
    """The fate of every record: `read` is `accepted + filtered + late + bad`. With state, of all runs."""

    __module__ = "tidemark"

    read: int
    accepted: int
    filtered: int
    late: int
    bad: int
    panes: int
    retractions: int
    late_in_branches: int
    read_earlier: int
    interrupted: bool
    largest_leap: dict[str, str] | None
    stages: list[dict[str, Any]]

    def __repr__(self) -> str:
        shown = ("read", "accepted", "filtered", "late", "bad", "panes", "retractions", "interrupted")
        return f"Summary({', '.join(f'{name}={getattr(self, name)}' for name in shown)})"


class Frame:
    """Results in memory. Any library that takes Arrow's C streams can read them, as often as it likes."""

    __module__ = "tidemark"

    def __init__(self, table: _native.Table, summary: Summary) -> None:
        self._table = table
        self.summary = summary

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<tidemark.Frame of {len(self):,} rows: {', '.join(self.columns)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)

    @property
    def columns(self) -> list[str]:
        return self._table.columns()

    def to_dicts(self) -> list[dict[str, Any]]:
        return self._table.to_dicts()

    def to_arrow(self) -> pyarrow.Table:
        return library("pyarrow", "to_arrow()").table(self)

    def to_pandas(self) -> pandas.DataFrame:
        library("pandas", "to_pandas()")
        return to_pandas(library("pyarrow", "to_pandas()").table(self))

    def to_polars(self) -> polars.DataFrame:
        return library("polars", "to_polars()").DataFrame(self)
