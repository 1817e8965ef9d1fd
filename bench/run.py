"""Times Tidemark and its peers on the same input, after checking that their results agree."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import broker
import cluster
import in_python
import latency
import memory
import on_beam
import overheads
import partitions
import report
import results
import threads
import throughput
from context import ROOT, Setup
from everyday import EVERYDAY
from measure import CORES, describe_machine, measure
from state import STATE_WORKLOADS

WORKLOADS: dict[str, Callable[[Setup], Iterator[results.Result]]] = {
    "sessions": throughput.sessions,
    "fixed": throughput.fixed,
    "sliding": throughput.sliding,
    **EVERYDAY,
    "python": in_python.sessions,
    "beam": on_beam.sessions,
    "nexmark": throughput.nexmark,
    "kafka": broker.backlog,
    "schemas": broker.schemas,
    "cluster": cluster.sessions,
    "threads": threads.threads,
    "memory": memory.memory,
    "scaling": overheads.scaling,
    "partitions": partitions.partitions,
    "typed": overheads.typed,
    "early": overheads.early,
    "checkpoints": overheads.checkpoints,
    "watching": overheads.watching,
    # These come last, and in this order, so that the machine has to settle as seldom as can be.
    "tail": latency.tail,
    "latency": latency.latency,
    "echo": broker.echo,
    "steadiness": latency.steadiness,
}


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def executable(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    usual = f"repeatable (default: all but {', '.join(STATE_WORKLOADS)})"
    add("--workload", choices=[*WORKLOADS, *STATE_WORKLOADS], action="append", help=usual)
    add(
        "--count", type=at_least(100_000), default=10_000_000, help="clicks; other sizes follow (%(default)s)"
    )
    add("--seconds", type=at_least(3), default=10, help="of each run at a steady rate (%(default)s)")
    add("--runs", type=at_least(1), default=5, help="timed runs of each program (%(default)s)")
    add("--jvm-runs", type=at_least(0), default=1, help="of Flink, Kafka Streams and Beam (%(default)s)")
    add("--latency-runs", type=at_least(3), default=3, help="of each in a race of latency (%(default)s)")
    add(
        "--settle",
        type=at_least(0),
        default=60,
        metavar="SECONDS",
        help="the longest that such a run waits for a quiet machine (%(default)s)",
    )
    add(
        "--yardstick",
        type=executable,
        metavar="PROGRAM",
        help="sets Tidemark's CPU against that of `PROGRAM session|fixed CLICKS OUT`",
    )
    add(
        "--earlier-nexmark",
        type=executable,
        metavar="PROGRAM",
        help="the `nexmark` of an earlier build, to race against",
    )
    add("--cores", type=at_least(1), default=len(CORES), help="for every program (%(default)s)")
    add("--directory", type=Path, default=ROOT / "build/bench", help="for the clicks and results.json")
    add("--publish", action="store_true", help="run nothing, and put results.json into the manual")
    add("--program", type=Path, required=True, help=argparse.SUPPRESS)
    add("--tools", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.workload = arguments.workload or list(WORKLOADS)
    if arguments.cores > len(CORES):
        parser.error(f"--cores can be at most {len(CORES)} on this machine")
    if "threads" in arguments.workload and len(CORES) < 2 and not arguments.publish:
        parser.error("the workload 'threads' needs two cores; choose others with --workload")
    return arguments


def describe_programs(program: Path) -> str:
    pom = ElementTree.parse(ROOT / "bench/jvm/pom.xml")
    flink, kafka = (pom.findtext(f".//{{*}}{name}.version") for name in ("flink", "kafka"))
    tidemark = measure([program, "--version"]).printed.strip().capitalize()
    return f"{tidemark}, DuckDB {version('duckdb')}, Flink {flink} and Kafka Streams {kafka}"


def publish(path: Path, chosen: list[str]) -> None:
    """The cluster's figures have a page of their own, which can be refreshed alone."""
    stored = {name: workload for name, workload in results.load(path).items() if name in chosen}
    if not stored:
        sys.exit(f"bench: {path} has none of {', '.join(chosen)}; run them first")
    if "cluster" in stored:
        cluster.publish(stored["cluster"], ROOT / "docs/flink.md")
    names = [name for name in WORKLOADS if name != "cluster"]
    if others := [stored[name] for name in names if name in stored]:
        missing = [name for name in names if name not in stored]
        report.publish(others, missing, ROOT / "docs/performance.md")


def run(name: str, setup: Setup, path: Path) -> None:
    if name in STATE_WORKLOADS:
        STATE_WORKLOADS[name](setup)
        return
    workload = results.Workload(
        [], describe_machine(setup.cores), os.getloadavg()[0], describe_programs(setup.program)
    )
    results.save(path, name, None)
    for result in WORKLOADS[name](setup):
        print(report.as_text(result), flush=True)
        workload.results.append(result)
    results.save(path, name, workload)


def main() -> None:
    given = parse_arguments()
    directory = given.directory.resolve()
    path = directory / "results.json"
    if given.publish:
        publish(path, given.workload)
        return
    print(f"{describe_machine(given.cores)}, load {os.getloadavg()[0]:.1f}")
    print(describe_programs(given.program), end="\n\n")
    directory.mkdir(parents=True, exist_ok=True)
    # Every program inherits it. A sleeping source would otherwise wake up to 50 µs late.
    Path("/proc/self/timerslack_ns").write_text("1")
    failed = []
    for name in given.workload:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            setup = Setup(
                program=given.program,
                tools=given.tools,
                directory=directory,
                scratch=Path(scratch),
                count=given.count,
                seconds=given.seconds,
                cores=given.cores,
                runs=given.runs,
                jvm_runs=given.jvm_runs,
                latency_runs=given.latency_runs,
                settle=given.settle,
                yardstick=given.yardstick,
                earlier=given.earlier_nexmark,
            )
            began = time.monotonic()
            try:
                run(name, setup, path)
                print(f"The workload {name} took {time.monotonic() - began:.0f} s.\n", file=sys.stderr)
            except SystemExit as reason:
                print(reason, file=sys.stderr)
                failed.append(name)
    if failed:
        sys.exit(f"bench: failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
