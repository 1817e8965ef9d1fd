"""What the tests of the package share: a directory of their own, clicks, and other processes."""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import unittest
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

from lines import append_records, records_in, records_so_far
from processes import PATIENCE

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ["TIDEMARK_PROGRAM"]
START = datetime(2024, 5, 1, tzinfo=UTC)
START_MS = int(START.timestamp()) * 1000

Rows = list[dict[str, Any]]


def at(seconds: float) -> datetime:
    return START + timedelta(seconds=seconds)


def clicks(count: int = 600, seed: int = 1) -> Rows:
    """One every ten seconds, of which some are up to half an hour late."""
    draw = random.Random(seed)
    return [
        {
            "user": f"user-{draw.randrange(12)}",
            "ts": START_MS + 10_000 * index - (draw.randrange(1_800_000) if draw.random() < 0.2 else 0),
            "n": draw.randrange(5),
            "type": draw.choice(["view", "view", "bot"]),
        }
        for index in range(count)
    ]


def sessions_of(records: Rows, gap: int) -> Rows:
    """A plain model of the sum of `n` in each user's sessions."""
    sessions: Rows = []
    for record in sorted(records, key=lambda each: (each["user"], each["ts"])):
        start = at((record["ts"] - START_MS) / 1000)
        if not sessions or sessions[-1]["user"] != record["user"] or sessions[-1]["window_end"] <= start:
            sessions.append({"user": record["user"], "window_start": start, "window_end": start, "total": 0})
        sessions[-1]["window_end"] = start + timedelta(seconds=gap)
        sessions[-1]["total"] += record["n"]
    return sessions


def as_json(rows: Rows) -> Rows:
    """As the program prints them."""

    def spelled(time: datetime) -> str:
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    return list(json.loads(json.dumps(rows, default=spelled)))


class Case(unittest.TestCase):
    maxDiff = 3000

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(chdir(self.directory))
        self.enterContext(mock.patch.dict(os.environ, XDG_STATE_HOME=str(self.directory / "home")))

    def save(self, records: Iterable[dict[str, Any]], name: str = "clicks.jsonl") -> str:
        append_records(Path(name), records)
        return name

    def rows_of(self, name: str) -> Rows:
        return records_so_far(Path(name))

    def program(self, *arguments: str) -> Rows:
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return records_in(done.stdout)

    def start(self, script: str) -> subprocess.Popen[str]:
        """In another interpreter, which has imported the package as `tm`."""
        command = [sys.executable, "-u", "-c", "import tidemark as tm\n" + textwrap.dedent(script)]
        pipe = subprocess.PIPE
        process = self.enterContext(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> tuple[str, str]:
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        return out, err

    @contextmanager
    def refusal(self, kind: type[BaseException], *parts: str) -> Iterator[None]:
        with self.assertRaises(kind) as caught:
            yield
        said = "\n".join([str(caught.exception), *getattr(caught.exception, "__notes__", [])])
        for part in parts:
            self.assertIn(part, said)
