"""Runs the program with output in parts, and reads those back as other programs do."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as datasets

from lines import append_records
from processes import Job
from reading import PROGRAM, START, Reading

MINUTE = 60_000
PARQUET = ("--output", "out/", "--output-format", "parquet")


def at(minutes: int, **fields: Any) -> dict[str, Any]:
    """A record of that many minutes after ten o'clock."""
    return {"t": START + minutes * MINUTE, **fields}


class Writing(Reading):
    def add(self, records: Iterable[dict[str, Any]], name: str = "in.jsonl") -> None:
        append_records(self.directory / name, records)

    def succeed(self, *flags: str, source: str = "in.jsonl") -> str:
        done = self.call(*flags, source=source)
        self.assertEqual(done.returncode, 0, done.stderr)
        return " ".join(done.stderr.split())

    def fail_with(self, words: str, *flags: str, source: str = "in.jsonl") -> None:
        self.assertIn(words, self.refusal(*flags, source=source))

    def start(self, *flags: str) -> Job:
        return Job(self, [PROGRAM, "run", "--input", "in.jsonl", *flags], self.directory, self.environment)

    def files(self, pattern: str = "*", folder: str = "out") -> list[str]:
        root = self.directory / folder
        return sorted(str(path.relative_to(root)) for path in root.rglob(pattern) if path.is_file())

    def marked(self) -> list[str]:
        return [name.removesuffix("_SUCCESS") for name in self.files("_SUCCESS")]

    def by_duckdb(
        self, columns: str, reader: str = "read_parquet", options: str = "", folder: str = "out"
    ) -> Any:
        query = f"select {columns} from {reader}(?, hive_partitioning = true {options}) order by all"
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            return connection.execute(query, [f"{self.directory}/{folder}/**/part-*"]).fetchall()

    def by_pyarrow(self, *partitions: str, kind: str = "parquet") -> list[dict[str, Any]]:
        folders = datasets.partitioning(
            pa.schema([(name, pa.string()) for name in partitions]), flavor="hive"
        )
        rows: list[dict[str, Any]] = (
            datasets.dataset(self.directory / "out", format=kind, partitioning=folders).to_table().to_pylist()
        )
        return rows
