"""Times commands, and describes the machine that they ran on."""

from __future__ import annotations

import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

CORES = sorted(os.sched_getaffinity(0))

Command = Sequence[str | Path]
# Runs beside a command. It is given a way to read its standard error so far, and an event for its end.
Watcher = Callable[[Callable[[], str], Event], None]


@dataclass(frozen=True)
class Sample:
    seconds: float
    printed: str
    cpu_seconds: float | None = None
    peak_bytes: int | None = None


def pin(cores: int) -> None:
    """Keeps the commands that are started from now on to the first few cores."""
    os.sched_setaffinity(0, CORES[:cores])


def forget_peak_memory() -> None:
    """Lowers this process's peak of resident memory to what it holds now. See proc_pid_clear_refs(5)."""
    Path("/proc/self/clear_refs").write_text("5")


def measure(command: Command, cores: int = len(CORES), watcher: Watcher | None = None) -> Sample:
    """Runs a command, and exits if it fails.

    A child's peak memory starts at its parent's, so this process must be small when it starts one.
    """
    pin(cores)
    forget_peak_memory()
    ended = Event()
    with (
        tempfile.TemporaryFile("w+") as output,
        tempfile.NamedTemporaryFile() as errors,
        ThreadPoolExecutor() as pool,
    ):
        errors_so_far = Path(errors.name).read_text
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=errors)
        watching = pool.submit(watcher, errors_so_far, ended) if watcher else None
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            ended.set()
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(
                f"{errors_so_far()}bench: status {child.returncode} from {shlex.join(map(str, command))}"
            )
        if watching:
            watching.result()
        output.seek(0)
        return Sample(seconds, output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def cpu_seconds_of(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle_share(command: Command, seconds: float, settle: float = 3) -> float:
    """The share of one core that a command uses once it has started. Exits if the command does."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        try:
            time.sleep(settle)
            before = cpu_seconds_of(child.pid)
            time.sleep(seconds)
            used = cpu_seconds_of(child.pid) - before
            ended = child.poll() is not None
        finally:
            child.terminate()
        errors = child.communicate()[1]
    if ended:
        sys.exit(f"{errors}bench: {shlex.join(map(str, command))} ended by itself")
    return used / seconds


def describe_machine(cores: int) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{cores} cores of {next(models, platform.machine())} and {memory / 2**30:.0f} GiB"
