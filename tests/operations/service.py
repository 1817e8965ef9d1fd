"""Runs the program as a service would be run, in a directory of its own."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import tempfile
import unittest
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from lines import Record, append_records, records_in
from processes import PATIENCE, Job

PROGRAM = os.environ["TIDEMARK_PROGRAM"]
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA", "")
POSTGRESQL = os.environ.get("TIDEMARK_TEST_POSTGRESQL", "")

FOLLOW = "run --input in.jsonl --follow --state state --checkpoint-every 10ms"


def numbered(start: int, end: int) -> list[Record]:
    return [{"n": n} for n in range(start, end)]


def becomes_active(job: Job) -> None:
    job.wait_for(lambda: job.request("/readyz") == (200, "active\n"))


class ServiceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {**os.environ, "XDG_STATE_HOME": str(self.home)}
        self.name = f"operations_{uuid.uuid4().hex}"
        # The tests themselves may be under nohup, which a job would inherit.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))

    def append(self, records: Iterable[Record], name: str = "in.jsonl") -> None:
        append_records(self.directory / name, records)

    def records_of(self, pattern: str) -> list[Record]:
        files = sorted(self.directory.glob(pattern))
        return [record for file in files for record in records_in(file.read_text())]

    def start(self, flags: str, *, through: Sequence[str] = ()) -> Job:
        return Job(self, [*through, PROGRAM, *shlex.split(flags)], self.directory, self.environment)

    def stand_by(self, flags: str) -> Job:
        job = self.start(f"{flags} --standby")
        job.says("standing by")
        return job

    def execute(self, *command: str | Path, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=self.directory,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def tidemark(self, flags: str, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        return self.execute(PROGRAM, *shlex.split(flags), status=status)

    def has_checkpointed(self, job: Job, count: int) -> None:
        """Waits until the state has this many records."""

        def read() -> int:
            shown = self.tidemark("state state", status=None).stdout
            return int(json.loads(shown)["summary"]["read"]) if shown else -1

        job.wait_for(lambda: read() == count)

    def topic(self, name: str) -> str:
        return f"kafka://{BROKER}/{self.name}-{name}" if BROKER else self.skipTest("there is no broker")

    def messages_in(self, topic: str) -> list[Record]:
        return records_in(self.tidemark(f"run --input {topic} --stop latest").stdout)

    def table(self, name: str) -> str:
        """The flags for a table of PostgreSQL, in a schema of the test's own."""
        if not POSTGRESQL:
            self.skipTest("there is no PostgreSQL")
        self.query(f"CREATE SCHEMA {self.name}")
        self.addCleanup(self.query, f"DROP SCHEMA {self.name} CASCADE")
        return f"--output {shlex.quote(POSTGRESQL)} --table {self.name}.{name}"

    def query(self, sql: str) -> list[str]:
        return self.execute("psql", "-XAtq", POSTGRESQL, "-c", sql).stdout.splitlines()
