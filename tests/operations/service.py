"""Runs the program as a service would be run, in a directory of its own."""

from __future__ import annotations

import http.client
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Record = dict[str, Any]

PROGRAM = os.environ["TIDEMARK_PROGRAM"]
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA", "")
POSTGRESQL = os.environ.get("TIDEMARK_TEST_POSTGRESQL", "")

FOLLOW = "run --input in.jsonl --follow --state state --checkpoint-every 10ms"


def wait_for(probe: Callable[[], T | None], explain: Callable[[], str] = str) -> T:
    deadline = time.monotonic() + 90
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the program did not get there\n{explain()}")
        time.sleep(0.01)
    return found


def json_lines(records: Iterable[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def numbered(start: int, end: int) -> list[Record]:
    return [{"n": n} for n in range(start, end)]


def records_in(text: str) -> list[Record]:
    """Of the whole lines."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


@dataclass
class Job:
    process: subprocess.Popen[bytes]
    log_file: Path

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    def wait_for(self, probe: Callable[[], T | None]) -> T:
        """Fails at once if the job ends first."""

        def while_running() -> T | None:
            has_ended = self.process.poll() is not None
            if not (found := probe()) and has_ended:
                raise AssertionError(f"the job ended with status {self.process.returncode}:\n{self.log}")
            return found

        return wait_for(while_running, lambda: self.log)

    def says(self, pattern: str) -> re.Match[str]:
        return self.wait_for(lambda: re.search(pattern, self.log))

    def get(self, path: str) -> tuple[int, str]:
        port = int(self.says(r"dashboard at http://127.0.0.1:(\d+)/")[1])
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except ConnectionError as error:
            raise AssertionError(f"the job does not answer:\n{self.log}") from error
        finally:
            connection.close()

    def becomes_active(self) -> None:
        self.wait_for(lambda: self.get("/readyz") == (200, "active\n"))

    def end(self, number: int | None = signal.SIGTERM, status: int = 0) -> str:
        """Returns its log."""
        if number:
            self.process.send_signal(number)
        if self.process.wait(90) != status:
            raise AssertionError(f"the job ended with status {self.process.returncode}:\n{self.log}")
        return self.log

    def kill(self) -> None:
        self.end(signal.SIGKILL, -signal.SIGKILL)


class ServiceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.logs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {**os.environ, "XDG_STATE_HOME": str(self.logs)}
        self.name = f"operations_{uuid.uuid4().hex}"
        # The tests themselves may be under nohup, which a job would inherit.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))

    def append(self, records: Iterable[Record], name: str = "in.jsonl") -> None:
        with (self.directory / name).open("a") as file:
            file.write(json_lines(records))

    def records_of(self, pattern: str) -> list[Record]:
        files = sorted(self.directory.glob(pattern))
        return [record for file in files for record in records_in(file.read_text())]

    def start(self, flags: str, *, through: Sequence[str] = ()) -> Job:
        log = self.logs / uuid.uuid4().hex
        with log.open("w") as errors:
            process = subprocess.Popen(
                [*through, PROGRAM, *shlex.split(flags)],
                cwd=self.directory,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return Job(process, log)

    def stand_by(self, flags: str) -> Job:
        job = self.start(f"{flags} --standby")
        job.says("standing by")
        return job

    def execute(self, *command: str | Path, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command, cwd=self.directory, env=self.environment, capture_output=True, text=True, timeout=90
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
