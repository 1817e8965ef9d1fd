"""What all workloads share: the programs, the sizes and the inputs."""

from __future__ import annotations

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Command, measure

ROOT = Path(__file__).parents[1]
RIVAL: Command = (sys.executable, ROOT / "bench/rival.py")
SPAN_SECONDS = 100_000


@dataclass(frozen=True)
class Clicks:
    """Options of `tidemark generate`."""

    count: int
    users: int
    rate: float
    late: str = "5%"
    late_by: str = "20m"
    more: tuple[str, ...] = ()

    @staticmethod
    def usual(count: int) -> Clicks:
        """20 clicks a user over 28 hours."""
        return Clicks(count, max(count // 20, 1), count / SPAN_SECONDS)

    def shape(self) -> Command:
        return "--users", str(self.users), "--late", self.late, "--late-by", self.late_by

    def flags(self) -> Command:
        return "--count", str(self.count), "--rate", str(self.rate), *self.shape(), *self.more


@dataclass(frozen=True)
class Setup:
    program: Path
    tools: Path
    directory: Path
    scratch: Path
    count: int
    seconds: int
    cores: int
    runs: int
    jvm_runs: int
    latency_runs: int
    settle: int
    yardstick: Path | None
    earlier: Path | None

    def tool(self, name: str) -> Path:
        return self.tools / name

    def generate(self, clicks: Clicks, output: str | Path, *flags: str) -> None:
        print(f"Generating {output}", file=sys.stderr)
        measure([self.program, "generate", *clicks.flags(), *flags, "--output", output])

    def file_of(self, clicks: Clicks, extension: str = ".jsonl") -> Path:
        """It is kept until the generator changes. DuckDB writes the Parquet, in its default way."""
        sample = measure([self.program, "generate", *Clicks.usual(10_000).flags(), *clicks.more]).printed
        digest = hashlib.sha256(f"{clicks}{sample}".encode()).hexdigest()
        path = self.directory / f"clicks-{clicks.count}-{digest[:8]}{extension}"
        if path.exists():
            return path
        if extension == ".parquet":
            measure([*RIVAL, "convert", self.file_of(clicks), self.scratch / path.name])
            (self.scratch / path.name).rename(path)
        else:
            self.generate(clicks, path)
        return path

    def derive(self, name: str, query: str, clicks: Path) -> Path:
        """An input that DuckDB makes from the table `clicks`."""
        path = self.scratch / f"{name}.jsonl"
        measure([*RIVAL, "select", query, path, clicks])
        return path
