"""A batch query for DuckDB, and the processes that run it and hold others' rows to it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from context import RIVAL
from measure import Sample, measure


@dataclass(frozen=True)
class Query:
    """`text` reads the table `clicks`, which has these `columns` of a file, with these types."""

    text: str
    columns: Mapping[str, str]
    # If panes accumulate, the column within which a later one replaces those before it.
    replaced_by_key: str | None = None
    # The columns that need not be equal, and by what share of DuckDB's value each may differ.
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def run(self, clicks: Path, rows: Path, cores: int) -> Sample:
        rows.unlink(missing_ok=True)
        sample = measure([*RIVAL, "run", json.dumps(asdict(self)), clicks, rows, str(cores)], cores)
        return replace(sample, **json.loads(sample.printed))

    def check(self, clicks: Path, rows: Path, panes: Path) -> None:
        """Exits unless the panes that stand are the rows that `run` wrote."""
        measure([*RIVAL, "compare", json.dumps(asdict(self)), clicks, rows, panes])
