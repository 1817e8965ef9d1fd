"""Whether time and memory stay in proportion with the files read and the folders written."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import replace

from context import RIVAL, Setup
from everyday import delayed
from measure import Command, Sample, measure
from race import Contender, race
from results import Result
from throughput import millions

HOURS = 280


def repartitioner(setup: Setup, count: int, hours: int) -> Contender:
    """It reads as many files as it writes folders."""
    clicks = setup.file_of(replace(delayed(count), rate=count / (hours * 3600)), ".parquet")
    files, folders = setup.scratch / f"files-{hours}", setup.scratch / f"folders-{hours}"
    files.mkdir()
    measure([*RIVAL, "split", clicks, files, str(hours)])
    command: Command = (
        *(setup.program, "run", "--input", files / "*.parquet", "--time", "timestamp"),
        *("--watermark-delay", "5s", "--output", f"{folders}/", "--output-format", "parquet"),
        *("--partition-by", "hour=format_time(time(timestamp, 'ms'), '%Y-%m-%d-%H')"),
        *("--threads", str(setup.cores), "--max-dropped", "0"),
    )

    def run() -> Sample:
        shutil.rmtree(folders, ignore_errors=True)
        return measure(command, setup.cores)

    def check(_: Sample) -> None:
        measure([*RIVAL, "compare-hours", clicks, folders])

    return Contender(f"{hours} files and folders", count, run, check)


def partitions(setup: Setup) -> Iterator[Result]:
    many, few = (repartitioner(setup, setup.count // share, HOURS // share) for share in (1, 10))
    title = f"Parquet files into a folder for each hour, {millions(setup.count)} clicks against a tenth"
    yield Result(title, race(setup, [many, few])).cost_against(few.name, 1.25).memory_within(250)
