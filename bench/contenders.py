"""The clicks, and the programs that turn them into sessions."""

from __future__ import annotations

import hashlib
import json
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Sample, idle_share, measure

GAP_MINUTES = 30
SESSIONS = (
    *("--time", "timestamp", "--key", "userId", "--window", f"session:{GAP_MINUTES}m"),
    *("--watermark-delay", "5s", "--lateness", "1d", "--mode", "accumulating", "--agg", "clicks=sum(click)"),
)
EARLY_FIRINGS = ("--trigger", "watermark(early=delay(1m), late=count(1))")
TOPIC = "clicks"
# Before 2.2, librdkafka rests for a second whenever its queue is full, so this one can hold the whole topic.
BARE_PROPERTIES = (
    *("queued.min.messages=10000000", "queued.max.messages.kbytes=2097151"),
    *("max.partition.fetch.bytes=4000000", "fetch.wait.max.ms=10", "socket.nagle.disable=true"),
)
FETCH_SIZES = (1_000_000, 2_000_000, 4_000_000, 8_000_000, 32_000_000)
RIVAL = (sys.executable, Path(__file__).with_name("rival.py"))


@dataclass(frozen=True)
class Setup:
    """What all contenders share."""

    program: Path
    clicks: Path
    count: int
    scratch: Path
    bare_consumer: Path
    broker: str | None = None
    fetch_size: int = FETCH_SIZES[0]

    @property
    def topic(self) -> str:
        return f"kafka://{self.broker}/{TOPIC}"


def generator(program: Path, count: int) -> list[str | Path]:
    """Any count gives 20 clicks a user over 28 hours."""
    lateness = "--late", "5%", "--late-by", "20m"
    return [
        program,
        "generate",
        *lateness,
        "--users",
        str(max(count // 20, 1)),
        "--rate",
        str(count / 100_000),
    ]


def fill_topic(setup: Setup) -> None:
    print(f"Generating {setup.topic}", file=sys.stderr)
    measure([*generator(setup.program, setup.count), "--count", str(setup.count), "--output", setup.topic])


def generate_clicks(program: Path, count: int, directory: Path) -> Path:
    """The file is kept until the generator changes."""
    generate = generator(program, count)
    sample = measure([*generate, "--count", "10000"]).printed
    clicks = directory / f"clicks-{count}-{hashlib.sha256(sample.encode()).hexdigest()[:8]}.jsonl"
    if not clicks.exists():
        print(f"Generating {clicks}", file=sys.stderr)
        measure([*generate, "--count", str(count), "--output", clicks])
    return clicks


@dataclass(frozen=True)
class DuckDB:
    threads: int

    def output(self, setup: Setup) -> Path:
        return setup.scratch / "duckdb.jsonl"

    def run(self, setup: Setup) -> Sample:
        self.output(setup).unlink(missing_ok=True)
        numbers = str(GAP_MINUTES * 60_000), str(self.threads)
        sample = measure([*RIVAL, "sessionise", setup.clicks, self.output(setup), *numbers], self.threads)
        seconds, cpu_seconds = json.loads(sample.printed)
        return replace(sample, seconds=seconds, cpu_seconds=cpu_seconds)

    def check(self, setup: Setup) -> int:
        """Writes the reference answer, and returns its number of rows."""
        self.run(setup)
        with self.output(setup).open("rb") as rows:
            return sum(1 for _ in rows)


@dataclass(frozen=True)
class Tidemark:
    threads: int
    early: bool = False
    writes: bool = True
    from_topic: bool = False
    checkpoints: bool = False

    def output(self, setup: Setup) -> Path:
        return setup.scratch / "tidemark.jsonl"

    def run(self, setup: Setup, *extra: str | Path) -> Sample:
        self.output(setup).unlink(missing_ok=True)
        command: list[str | Path] = [setup.program, "run", *SESSIONS, *extra]
        command += (
            ["--input", setup.topic, "--stop", "latest"] if self.from_topic else ["--input", setup.clicks]
        )
        command += ["--output", self.output(setup), "--threads", str(self.threads)]
        if self.early:
            command += EARLY_FIRINGS
        if self.checkpoints:
            shutil.rmtree(setup.scratch / "state", ignore_errors=True)
            command += ["--state", setup.scratch / "state", "--checkpoint-every", "1s"]
        if not self.writes:
            command += ["--having", "false"]
        return measure(command, self.threads)

    def check(self, setup: Setup, reference: Path) -> int:
        """Returns the number of panes, or exits unless they come to the sessions of the reference."""
        summary_file = setup.scratch / "summary.json"
        self.run(setup, "--summary", summary_file)
        summary = json.loads(summary_file.read_text())
        # A batch query drops nothing, so the two are the same job only while Tidemark drops nothing either.
        if summary["accepted"] != setup.count:
            sys.exit(f"bench: Tidemark did not accept all {setup.count:,} clicks: {summary}")
        if self.writes:
            measure([*RIVAL, "compare", self.output(setup), reference])
        return int(summary["panes"])


@dataclass(frozen=True)
class BareConsumer:
    cores: int

    def run(self, setup: Setup) -> Sample:
        properties = f"bootstrap.servers={setup.broker}", f"fetch.max.bytes={setup.fetch_size}"
        sample = measure([setup.bare_consumer, TOPIC, *properties, *BARE_PROPERTIES], self.cores)
        if int(sample.printed) != setup.count:
            sys.exit(f"bench: the bare consumer read {int(sample.printed):,} of {setup.count:,} clicks")
        return sample

    def tuned(self, setup: Setup) -> Setup:
        """The best size of a fetch depends on the machine's caches."""
        self.run(setup)
        trials = (replace(setup, fetch_size=size) for size in FETCH_SIZES)
        return min(trials, key=lambda trial: self.run(trial).seconds)


def cost_of_waiting(setup: Setup) -> float:
    """The share of a core that the job uses on a topic that nobody writes to."""
    return idle_share([setup.program, "run", "--input", setup.topic, "--start", "latest", *SESSIONS])


Contender = DuckDB | Tidemark | BareConsumer
