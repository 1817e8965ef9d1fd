"""A job that is run, changed and run again, in a directory of its own."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lines import append_records
from processes import Job, wait_for

PROGRAM = os.environ["TIDEMARK_PROGRAM"]
REFUSED = 2

Row = dict[str, Any]
Outcome = subprocess.CompletedProcess[str]

READING = "--input in.jsonl --time t --time-format s --watermark-delay 0s --state state"


def aggregates(*calls: str) -> str:
    return " ".join(f"--agg {shlex.quote(call)}" for call in calls)


def columns(rows: Iterable[Row], *names: str) -> list[tuple[Any, ...]]:
    return [tuple(row[name] for name in names) for row in rows]


class Deployment(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.rows_seen: dict[str, int] = {}

    def attempt(self, command: str) -> Outcome:
        words = [PROGRAM, *shlex.split(command)]
        return subprocess.run(words, cwd=self.directory, capture_output=True, text=True, check=False)

    def succeed(self, command: str) -> Outcome:
        outcome = self.attempt(command)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        return outcome

    def refuse(self, job: str, *words: str, status: int = REFUSED) -> None:
        """Both `check` and `run` must refuse it, and alike."""
        before = self.files()
        checked = self.attempt(f"check {job}")
        self.assertEqual(self.files(), before)
        ran = self.attempt(f"run {job}")
        self.assertEqual((checked.returncode, ran.returncode), (status, status), checked.stderr + ran.stderr)
        self.assertEqual(checked.stderr.rpartition("tidemark: ")[2], ran.stderr.rpartition("tidemark: ")[2])
        for word in words:
            self.assertIn(word, ran.stderr)

    @contextmanager
    def running(self, job: str) -> Iterator[None]:
        """For a live job, which must then stop cleanly."""
        live = Job(self, [PROGRAM, "run", *shlex.split(job)], self.directory)
        yield
        live.end()

    def wait_until_read(self, count: int) -> None:
        def has_read() -> bool:
            report = self.attempt("state state")
            return report.returncode == 0 and json.loads(report.stdout)["summary"]["read"] >= count

        wait_for(has_read)

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def append(self, *records: Row) -> None:
        append_records(self.directory / "in.jsonl", records)

    def new_rows(self, name: str = "out.jsonl") -> list[Row]:
        """Those that an output has gained since this was last asked."""
        path = self.directory / name
        lines = path.read_text().splitlines() if path.exists() else []
        seen, self.rows_seen[name] = self.rows_seen.get(name, 0), len(lines)
        return [json.loads(line) for line in lines[seen:]]

    def files(self) -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in self.directory.rglob("*")}
