"""Runs the program on Parquet files that pyarrow and DuckDB have written."""

from __future__ import annotations

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from lines import records_in

PROGRAM = os.environ["TIDEMARK_PROGRAM"]
START = 1_714_557_600_000  # 2024-05-01T10:00:00Z


class Reading(unittest.TestCase):
    maxDiff = 2000

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = dict(os.environ, XDG_STATE_HOME=str(self.directory / "home"))

    def write(self, columns: Any, name: str = "in.parquet", **options: Any) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path, **options)
        return path

    def write_with_duckdb(self, query: str, options: str = "") -> None:
        path = str(self.directory / "in.parquet")
        duckdb.connect().execute(f"COPY ({query}) TO $path (FORMAT parquet {options})", {"path": path})

    def call(self, *flags: str, source: str = "in.parquet") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [PROGRAM, "run", "--input", source, *flags],
            cwd=self.directory,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def read(self, *flags: str, source: str = "in.parquet") -> list[dict[str, Any]]:
        done = self.call(*flags, source=source)
        self.assertEqual(done.returncode, 0, done.stderr)
        return records_in(done.stdout)

    def select(self, *fields: str, flags: tuple[str, ...] = ()) -> list[list[Any]]:
        """The values of each field."""
        rows = self.read(*flags, *(f"--select=c{index}={field}" for index, field in enumerate(fields)))
        return [[row[f"c{index}"] for row in rows] for index in range(len(fields))]

    def refusal(self, *flags: str, source: str = "in.parquet") -> str:
        done = self.call(*flags, source=source)
        self.assertIn(done.returncode, (1, 2), done.stderr)
        return " ".join(done.stderr.split())

    def lines_of(self, name: str) -> list[dict[str, Any]]:
        return records_in((self.directory / name).read_text())
