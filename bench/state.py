"""Workloads on the size of state. Each click in them is from a user of its own, unless stated."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO

from context import Setup
from measure import cpu_seconds_of, measure

JOB = ("--time", "t", "--time-format", "ms", "--key", "user", "--agg", "count()", "--watermark-delay", "5s")
MEMORY = "512MB"
SOAK_MINUTES = 10
SOAK_RATE = 50_000


def clicks(users: range, milliseconds_apart: int = 0) -> str:
    return "".join(f'{{"user":"u{user}","t":{user * milliseconds_apart}}}\n' for user in users)


def write_clicks(to: IO[str], count: int, milliseconds_apart: int = 0) -> None:
    for first in range(0, count, 10_000):
        to.write(clicks(range(first, min(first + 10_000, count)), milliseconds_apart))
    to.flush()


def process_figure(process: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{process}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def disk_bytes(directory: Path) -> int:
    # A file may go while it is counted.
    counted = subprocess.run(["du", "-s", "--block-size=1", directory], capture_output=True, check=False)
    return int(counted.stdout.split()[0])


@contextmanager
def piped_job(setup: Setup, window: str) -> Iterator[tuple[int, IO[str], Path]]:
    """A job with a checkpoint every second. Gives its process, its input and its state directory."""
    state = setup.scratch / "state"
    shutil.rmtree(state, ignore_errors=True)
    command: list[str | Path] = [setup.program, "run", "--input", "-", "--follow", *JOB, "--window", window]
    command += ["--state", state, "--checkpoint-every", "1s", "--output", "/dev/null"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        assert job.stdin is not None
        try:
            yield job.pid, job.stdin, state
        finally:
            job.terminate()
            errors = job.communicate()[1]
    if job.returncode != 0:
        sys.exit(f"{errors}bench: the job ended with status {job.returncode}")


def wait_until_quiet(process: int) -> None:
    before = -1.0
    while (now := cpu_seconds_of(process)) - before > 0.02:
        before = now
        time.sleep(2)


def changes(setup: Setup) -> None:
    seconds, changed = 20, 10_000
    print(f"\nA second in which {changed:,} keys change, with its checkpoint")
    for keys in (max(setup.count // 100, changed), max(setup.count // 2, changed)):
        with piped_job(setup, "session:30m") as (process, pipe, _):
            write_clicks(pipe, keys)
            wait_until_quiet(process)
            cpu, written = cpu_seconds_of(process), [process_figure(process, "io", "wchar")]
            stride = keys // changed
            for second in range(seconds):
                print(clicks(range(second % stride, stride * changed, stride)), end="", file=pipe, flush=True)
                time.sleep(1)
                written.append(process_figure(process, "io", "wchar"))
            wait_until_quiet(process)
            cpu, total = cpu_seconds_of(process) - cpu, process_figure(process, "io", "wchar") - written[0]
        # One compaction of the store can outweigh all the checkpoints, so the mean alone would mislead.
        usual = statistics.median(after - before for before, after in pairwise(written))
        print(
            f"  of {keys:>9,} keys: {cpu / seconds * 1e3:.0f} ms of CPU and {total / seconds / 1e3:,.0f} kB "
            f"written on average; {usual / 1e3:,.0f} kB in the median second"
        )


def spill(setup: Setup) -> None:
    count = 2 * setup.count
    source, summary = setup.scratch / "users.jsonl", setup.scratch / "summary.json"
    with source.open("w") as file:
        write_clicks(file, count, 1)
    print(f"\n{count:,} sessions that are all open until the end of input")
    digests = set()
    for limit in ((), ("--memory", MEMORY)):
        output = setup.scratch / "sessions.jsonl"
        command: list[str | Path] = [setup.program, "run", "--input", source, *JOB, "--window", "session:1d"]
        sample = measure([*command, *limit, "--output", output, "--summary", summary])
        if (panes := json.loads(summary.read_text())["panes"]) != count:
            sys.exit(f"bench: expected {count:,} sessions, but got {panes:,}")
        digests.add(measure(["cksum", output]).printed)
        output.unlink()
        name = " ".join(limit) or "no limit"
        print(f"  {name:<16}{sample.seconds:>7.1f} s{(sample.peak_bytes or 0) / 1e6:>8,.0f} MB")
    if len(digests) > 1:
        sys.exit("bench: the memory limit changed the output")
    print("  The outputs are the same.")


def soak(setup: Setup) -> None:
    print(f"\n{SOAK_RATE:,} new keys a second, of which about 300,000 are open, with checkpoints", flush=True)
    with piped_job(setup, "session:5m") as (process, pipe, state):
        began = time.monotonic()
        for minute in range(SOAK_MINUTES):
            memory, disk = [], []
            for second in range(60 * minute, 60 * (minute + 1)):
                users = range(second * SOAK_RATE, (second + 1) * SOAK_RATE)
                print(clicks(users, 1), end="", file=pipe, flush=True)
                time.sleep(max(began + second + 1 - time.monotonic(), 0))
                memory.append(process_figure(process, "status", "VmRSS") * 1024 / 1e6)
                disk.append(disk_bytes(state) / 1e6)
            print(
                f"  minute {minute + 1:>2}: at most {max(memory):,.0f} MB of memory; "
                f"{statistics.mean(disk):,.0f} MB of disk, at most {max(disk):,.0f}",
                flush=True,
            )


STATE_WORKLOADS = {"changes": changes, "spill": spill, "soak": soak}
