"""The Python package: against the program on a file, and against Polars on a frame."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import replace

from contenders import SESSIONS, Task
from context import ROOT, Clicks, Setup
from measure import Command, Sample, measure
from race import Contender, race
from results import Result
from throughput import millions, task_on

# The job of `Task.command`. The time includes the start of Python and the import.
FROM_FILE = """
import sys
import tidemark as tm

clicks, output, threads = sys.argv[1:]
source = tm.read(clicks, time="timestamp", watermark_delay="{delay}ms")
visits = source.key_by("{key}").window("{window}:{size}ms", lateness="{lateness}ms", mode="accumulating")
visits.agg(clicks="sum(click)").write(output).run(threads=threads, max_dropped=0)
"""


def python(setup: Setup) -> Command:
    """It finds the package in the build that has the tools."""
    return "env", f"PYTHONPATH={setup.tools.parent / 'python'}", sys.executable


def from_file(task: Task) -> Contender:
    script = FROM_FILE.format(**vars(task.job))
    command = *python(task.setup), "-c", script, task.clicks, task.output, str(task.setup.cores)
    return task.writer("Tidemark from Python", lambda: measure(command, task.setup.cores))


def from_frame(task: Task, name: str) -> Contender:
    setup = task.setup
    clicks = setup.file_of(Clicks.usual(task.count), ".parquet")
    command = *python(setup), ROOT / "bench/frames.py", name, clicks, task.output, str(task.job.size)

    def run() -> Sample:
        sample = measure(command, setup.cores)
        return replace(sample, **json.loads(sample.printed))

    return task.writer(name, run)


def sessions(setup: Setup) -> Iterator[Result]:
    task = task_on(setup, SESSIONS)
    size = f"{millions(setup.count)} clicks"
    entries = race(setup, [from_file(task), task.tidemark("the program")])
    yield Result(f"Sessions from Python, {size}", entries).cost_against("the program", 1.1)

    entries = race(setup, [from_frame(task, "Tidemark"), from_frame(task, "Polars")])
    yield Result(f"Sessions from a Polars frame to another, {size}", entries).lead_over("Polars", target=3)
