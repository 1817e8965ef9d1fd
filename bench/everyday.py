"""Everyday jobs, each a job file of races/ against the batch query beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import SESSIONS
from context import ROOT, Clicks, Setup
from measure import Command, Sample, measure
from query import Query
from race import Contender, race
from results import Result
from throughput import millions

RACES = ROOT / "bench/races"
# DuckDB's types for the flat clicks' fields, in their order.
FLAT = {
    "userId": "VARCHAR",
    "timestamp": "BIGINT",
    "click": "INTEGER",
    "type": "VARCHAR",
    "page": "VARCHAR",
    "country": "VARCHAR",
}


def delayed(count: int) -> Clicks:
    """Each is a little late, and none so late that the watermark has passed it."""
    return replace(Clicks.usual(count), late="100%", late_by="20ms..5s", more=("--arrival",))


def tracked(count: int) -> Clicks:
    return replace(delayed(count // 5), more=("--shape", "tracker"))


def sql(name: str, columns: Mapping[str, str], **tolerances: float) -> Query:
    return Query((RACES / f"{name}.sql").read_text(), columns, tolerances=tolerances)


@dataclass(frozen=True)
class Race:
    """`clicks` gives the input for a `--count`. The target is the lead over DuckDB."""

    title: str
    job: str
    query: Query
    clicks: Callable[[int], Clicks]
    target: float | None = None
    extension: str = ".jsonl"
    megabytes: float | None = None

    def command(self, program: Path, clicks: Path, output: Path, threads: int) -> Command:
        return (
            *("env", f"INPUT={clicks}", f"OUTPUT={output}", program, "run", RACES / f"{self.job}.yaml"),
            *("--threads", str(threads), "--max-dropped", "0"),
        )

    def __call__(self, setup: Setup) -> Iterator[Result]:
        made = self.clicks(setup.count)
        clicks = setup.file_of(made, self.extension)
        rows, panes = setup.scratch / "batch.jsonl", setup.scratch / "panes.jsonl"

        def run() -> Sample:
            panes.unlink(missing_ok=True)
            return measure(self.command(setup.program, clicks, panes, setup.cores), setup.cores)

        def query() -> Sample:
            return self.query.run(clicks, rows, setup.cores)

        def check(_: Sample) -> None:
            self.query.check(clicks, rows, panes)

        # The second is the one with the check, since only then have both written.
        contenders = [
            Contender("Tidemark", made.count, run, None),
            Contender("DuckDB", made.count, query, check),
        ]
        result = Result(f"{self.title}, {millions(made.count)} clicks", race(setup, contenders))
        result.lead_over("DuckDB", target=self.target)
        yield result.memory_within(self.megabytes) if self.megabytes else result


EVERYDAY = {
    "csv": Race(
        "Sessions from CSV", "sessions", replace(SESSIONS.query(), columns=FLAT), Clicks.usual, 4, ".csv"
    ),
    "gzip": Race("Sessions from gzip", "sessions", SESSIONS.query(), Clicks.usual, 3.5, ".jsonl.gz"),
    "parquet": Race("Sessions from Parquet", "sessions", SESSIONS.query(), Clicks.usual, 4, ".parquet", 250),
    "uniques": Race("Daily unique users by country", "uniques", sql("uniques", FLAT), delayed, 2),
    "minutes": Race(
        "Five aggregates by minute and two keys",
        "minutes",
        sql("minutes", {**FLAT, "arrival": "BIGINT"}, mean=1e-12, p90=1e-3),
        delayed,
        3,
    ),
    "tracker-sessions": Race(
        "Sessions of a tracker's events",
        "tracker-sessions",
        sql(
            "tracker-sessions",
            {
                "timestamp": "TIMESTAMPTZ",
                "userId": "VARCHAR",
                "anonymousId": "VARCHAR",
                "context": "STRUCT(userAgent VARCHAR)",
                "properties": "STRUCT(price DECIMAL(12, 2), loadMs INTEGER)",
            },
        ),
        tracked,
        2.5,
    ),
    "tracker-filter": Race(
        "Three fields of a tracker's events, filtered",
        "tracker-filter",
        sql(
            "tracker-filter",
            {
                "event": "VARCHAR",
                "anonymousId": "VARCHAR",
                "context": "STRUCT(page STRUCT(url VARCHAR))",
                "properties": "STRUCT(price DOUBLE)",
            },
        ),
        tracked,
        2,
    ),
    "join": Race("An interval join", "join", sql("join", FLAT), delayed),
    "top": Race("The top ten pages of each hour, every 10 min", "top", sql("top", FLAT), delayed),
}
