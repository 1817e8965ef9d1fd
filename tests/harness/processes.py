"""Runs a job in the background, and waits on conditions."""

import http.client
import re
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# In seconds. It is less than the watchdog's, so that a test can say what it was waiting for.
PATIENCE = 90


def wait_for(probe: Callable[[], T | None], explain: Callable[[], str] = str) -> T:
    """Returns the first true value that `probe` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the program did not get there\n{explain()}")
        time.sleep(0.02)
    return found


class Job:
    """A process that ends with its test at the latest. Its standard error is its `log`, unless it is given a
    terminal."""

    def __init__(
        self,
        test: unittest.TestCase,
        command: Sequence[str],
        directory: Path,
        environment: Mapping[str, str] | None = None,
        terminal: int | None = None,
    ) -> None:
        self._log = Path(test.enterContext(tempfile.TemporaryDirectory())) / "log"
        with self._log.open("w") as errors:
            self.process = subprocess.Popen(
                command,
                cwd=directory,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=terminal or errors,
            )
        test.enterContext(self.process)
        test.addCleanup(self.process.kill)

    @property
    def log(self) -> str:
        return self._log.read_text()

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

    @property
    def port(self) -> int:
        return int(self.says(r"dashboard at http://127.0.0.1:(\d+)/")[1])

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/"

    def request(
        self, path: str, method: str = "GET", headers: dict[str, str] | None = None
    ) -> tuple[int, str]:
        """Returns the status and the body."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            try:
                connection.request(method, path, headers=headers or {})
                response = connection.getresponse()
                return response.status, response.read().decode()
            except ConnectionError as error:
                error.add_note(self.log)
                raise

    def end(self, number: int | None = signal.SIGTERM, status: int = 0) -> str:
        """Returns its log."""
        if number:
            self.process.send_signal(number)
        if self.process.wait(PATIENCE) != status:
            raise AssertionError(f"the job ended with status {self.process.returncode}:\n{self.log}")
        return self.log

    def kill(self) -> None:
        self.end(signal.SIGKILL, -signal.SIGKILL)
