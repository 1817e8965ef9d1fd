"""Times commands, and describes the machine that they ran on."""

from __future__ import annotations

import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    printed: str


def measure(command: Sequence[str | Path], cores: int = len(CORES)) -> Sample:
    """Runs a command on the first few cores, and exits if it fails.

    A child's peak memory starts at its parent's, so this process must stay small.
    """
    os.sched_setaffinity(0, CORES[:cores])
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{errors.read()}bench: status {child.returncode} from {shlex.join(map(str, command))}")
        output.seek(0)
        return Sample(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output.read())


def cpu_seconds_of(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle_share(command: Sequence[str | Path], settle: float = 3, seconds: float = 20) -> float:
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


def median_seconds(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{next(models, platform.machine())}, {len(CORES)} cores, {memory / 2**30:.0f} GiB, "
        f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}"
    )
