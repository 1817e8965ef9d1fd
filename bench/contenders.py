"""A windowed sum of clicks, and the programs that compute it."""

from __future__ import annotations

import filecmp
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from context import ROOT, Setup
from jvm import java
from measure import Command, Sample, Watcher, measure
from query import Query
from race import Contender

MINUTE = 60_000
HOUR = 60 * MINUTE
YARDSTICK = "the yardstick"


@dataclass(frozen=True)
class Job:
    """Times are in milliseconds. A session's size is its gap."""

    key: str
    window: str
    size: int
    slide: int = 0
    delay: int = 5_000
    lateness: int = 24 * HOUR

    def flags(self, column: str = "clicks") -> Command:
        window = f"{self.window}:{self.size}ms" + (f"/{self.slide}ms" if self.slide else "")
        return (
            *("--time", "timestamp", "--key", self.key, "--window", window, "--agg", f"{column}=sum(click)"),
            *("--watermark-delay", f"{self.delay}ms", "--lateness", f"{self.lateness}ms"),
            *(("--mode", "accumulating") if self.lateness else ()),
        )

    def query(self) -> Query:
        text = (ROOT / f"bench/sql/{self.window}.sql").read_text().format(**asdict(self))
        return Query(text, {self.key: "VARCHAR", "timestamp": "BIGINT", "click": "INTEGER"}, self.key)


SESSIONS = Job("userId", "session", 30 * MINUTE)


class Task:
    """A job on a file of clicks. Every contender's final results must be those of DuckDB's batch query."""

    def __init__(self, setup: Setup, job: Job, clicks: Path, count: int) -> None:
        self.setup, self.job, self.clicks, self.count = setup, job, clicks, count
        self.directory = Path(tempfile.mkdtemp(dir=setup.scratch))
        self.reference = self.directory / "batch.jsonl"
        self.panes = self.directory / "panes"
        self.output = self.panes / "0.jsonl"

    def check(self, _: Sample | None = None) -> None:
        if not self.reference.exists():
            self.query()
        self.job.query().check(self.clicks, self.reference, self.panes / "*.jsonl")

    def clear(self) -> None:
        shutil.rmtree(self.panes, ignore_errors=True)
        self.panes.mkdir()

    def query(self) -> Sample:
        return self.job.query().run(self.clicks, self.reference, self.setup.cores)

    def writer(self, name: str, run: Callable[[], Sample]) -> Contender:
        def afresh() -> Sample:
            self.clear()
            return run()

        return Contender(name, self.count, afresh, self.check)

    def duckdb(self) -> Contender:
        return Contender("DuckDB", self.count, self.query, check=None)

    def command(
        self, threads: int, flags: Command = (), source: str | None = None, column: str = "clicks"
    ) -> Command:
        return (
            *(self.setup.program, "run", "--input", source or self.clicks, *self.job.flags(column), *flags),
            *("--output", self.output, "--threads", str(threads), "--max-dropped", "0"),
        )

    def tidemark(
        self,
        name: str = "Tidemark",
        flags: Command = (),
        source: str | None = None,
        cores: int | None = None,
        watcher: Watcher | None = None,
    ) -> Contender:
        threads = cores or self.setup.cores
        command = self.command(threads, flags, source)
        return self.writer(name, lambda: measure(command, threads, watcher))

    def yardstick(self, program: Path) -> Contender:
        """It must write the very bytes that Tidemark does, with the sum named `v`."""
        output = self.directory / "yardstick.jsonl"

        def run() -> Sample:
            output.unlink(missing_ok=True)
            return measure([program, self.job.window, self.clicks, output], self.setup.cores)

        def check(_: Sample) -> None:
            self.clear()
            measure(self.command(self.setup.cores, column="v"), self.setup.cores)
            if not output.exists() or not filecmp.cmp(output, self.output, shallow=False):
                sys.exit(f"bench: {program} does not write the same bytes as Tidemark, so it is no yardstick")

        return Contender(YARDSTICK, self.count, run, check)

    def settings(self, more: dict[str, object]) -> dict[str, object]:
        """For a peer on the JVM."""
        return {**asdict(self.job), "output": self.panes, **more}

    def peer(self, name: str, workload: str, settings: dict[str, object]) -> Contender:
        return replace(
            self.writer(name, lambda: java(self.setup, workload, self.settings(settings))), on_jvm=True
        )


def counter(name: str, command: Command, setup: Setup, count: int) -> Contender:
    """A floor, which does part of the work and prints how many records it saw."""

    def check(sample: Sample) -> None:
        if int(sample.printed) != count:
            sys.exit(f"bench: {name} saw {int(sample.printed):,} of {count:,} records")

    return Contender(name, count, lambda: measure(command, setup.cores), check)
