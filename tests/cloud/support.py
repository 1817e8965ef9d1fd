"""Runs programs in a directory of their own, with both of Google's endpoints on loopback."""

import os
import shlex
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

from lines import records_in
from mock_google import Google, Json
from mock_server import HANG_UP, Fault, Reply, Request

PROGRAMS = Path(os.environ["TIDEMARK_PROGRAMS"])

Outcome = subprocess.CompletedProcess[str]


class ProgramTest(unittest.TestCase):
    storage_url: str
    bigquery_url: str

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment: dict[str, str] = {}

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def start(self, command: str, stdin: str = "") -> Outcome:
        """`command` is a program of the build, and its arguments. No shell is involved."""
        program, *arguments = shlex.split(command)
        # Nothing is inherited that could name credentials or a proxy.
        environment = {
            "PATH": os.defpath,
            "XDG_STATE_HOME": str(self.directory / "home"),
            "STORAGE_EMULATOR_HOST": self.storage_url,
            "BIGQUERY_EMULATOR_HOST": self.bigquery_url,
        }
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [PROGRAMS / program, *arguments],
            cwd=self.directory,
            env=environment | self.environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
        )
        out, err = self.process.communicate(stdin)
        return Outcome(command, self.process.returncode, out, err)

    def succeed(self, command: str, stdin: str = "") -> Outcome:
        outcome = self.start(command, stdin)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        return outcome

    def rows_of(self, flags: str, stdin: str = "") -> list[Json]:
        return records_in(self.succeed(f"tidemark run {flags}", stdin).stdout)

    def expect_failure(self, status: int, flags: str, *parts: str, stdin: str = "") -> str:
        outcome = self.start(f"tidemark run {flags}", stdin)
        self.assertEqual(outcome.returncode, status, outcome.stderr)
        for part in parts:
            self.assertIn(part, outcome.stderr)
        return outcome.stderr

    def kill(self, *, served: bool) -> Fault:
        """Kills the program while it waits for an answer."""

        def fault(request: Request, serve: Callable[[Request], Reply]) -> Reply:
            if served:
                serve(request)
            self.process.kill()
            return HANG_UP

        return fault


class MockTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.google = Google()
        self.addCleanup(self.google.close)
        self.storage_url = self.bigquery_url = self.google.url

    def tearDown(self) -> None:
        self.assertEqual(self.google.unused_faults(), 0)


def numbered(count: int, padding: int = 0) -> list[Json]:
    return [{"n": n, "text": "x" * padding} for n in range(count)]
