"""One Beam program, on Tidemark and on the runners that come with Beam."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from contenders import SESSIONS, Task
from context import ROOT, Clicks, Setup
from measure import Command, measure
from race import Contender, race
from results import Result

# Beam's runners would take a quarter of an hour over the usual count.
MOST_CLICKS = 1_000_000

# Beam's default runner is left out, as it downloads a program.
FN_API = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"
IN_ONE_PROCESS = "Beam's FnApiRunner"
IN_PROCESSES = "Beam's FnApiRunner, a process a core"


def contender(task: Task, name: str, flags: Command) -> Contender:
    """The time includes the start of Python and the import of Beam."""
    setup = task.setup
    python = "env", f"PYTHONPATH={setup.tools.parent / 'python'}", ROOT / "build/venv/beam/bin/python"
    program = (
        ROOT / "examples/beam/click_sessions.py",
        "--input",
        task.clicks,
        "--output",
        task.panes / "part",
    )
    return task.writer(name, lambda: measure((*python, *program, *flags), setup.cores))


def sessions(setup: Setup) -> Iterator[Result]:
    count = min(setup.count, MOST_CLICKS)
    task = Task(setup, SESSIONS, setup.file_of(Clicks.usual(count)), count)
    runner = "--runner=tidemark.beam.TidemarkRunner", f"--tidemark_threads={setup.cores}"
    ours = (
        contender(task, "Tidemark, a process a core", (*runner, f"--tidemark_processes={setup.cores}")),
        contender(task, "Tidemark, one process", runner),
    )
    processes = FN_API, "--direct_running_mode=multi_processing", f"--direct_num_workers={setup.cores}"
    rivals = contender(task, IN_ONE_PROCESS, (FN_API,)), contender(task, IN_PROCESSES, processes)
    # They take as long as the peers on the JVM do, and so have as few runs.
    entries = race(setup, [*ours, *(replace(rival, on_jvm=True) for rival in rivals)])
    result = Result(f"Sessions in a Beam program, {count:,} clicks", entries)
    yield result.lead_over(IN_ONE_PROCESS, IN_PROCESSES, target=8)
