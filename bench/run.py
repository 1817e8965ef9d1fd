"""Times Tidemark on sessions of generated clicks, after checking that its results agree with DuckDB's."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from broker import running_broker
from contenders import (
    BareConsumer,
    Contender,
    DuckDB,
    Setup,
    Tidemark,
    cost_of_waiting,
    fill_topic,
    generate_clicks,
)
from measure import CORES, Sample, describe_machine, measure, median_seconds
from state import STATE_WORKLOADS

RACES = ("sessions", "early", "threads", "checkpoints", "kafka")
ROW = "  {:<16}{:>9}{:>17}{:>9}{:>11}{:>11}{:>12}"


@dataclass(frozen=True)
class Comparison:
    """Two named contenders. The verdict has a place for the second's time over the first's."""

    workload: str
    title: str
    contenders: Mapping[str, Contender]
    verdict: str


def comparisons(cores: int) -> list[Comparison]:
    return [
        Comparison(
            "sessions",
            "Sessions, from file to file",
            {"Tidemark": Tidemark(cores), "DuckDB": DuckDB(cores)},
            "Tidemark is {:.2f} times as fast as DuckDB.",
        ),
        *(
            Comparison(
                "early",
                f"Early firings every minute, panes {'written' if writes else 'discarded'}",
                {"plain": Tidemark(cores, writes=writes), "early firings": Tidemark(cores, True, writes)},
                "Early firings take {:.2f} times as long.",
            )
            for writes in (False, True)
        ),
        Comparison(
            "threads",
            "Threads, with a core for each",
            {"two threads": Tidemark(2), "one thread": Tidemark(1)},
            "Two threads are {:.2f} times as fast as one.",
        ),
        Comparison(
            "checkpoints",
            "A checkpoint every second",
            {"checkpoints": Tidemark(cores, checkpoints=True), "plain": Tidemark(cores)},
            "Checkpoints leave {:.0%} of the throughput.",
        ),
        Comparison(
            "kafka",
            "Sessions from a backlog in 8 Kafka partitions",
            {"Tidemark": Tidemark(cores, from_topic=True), "bare consumer": BareConsumer(cores)},
            "Tidemark reaches {:.0%} of the rate of a consumer that discards the clicks.",
        ),
    ]


def check(setup: Setup, contenders: Sequence[Contender], reference: DuckDB) -> dict[Contender, int]:
    """Returns the rows that each contender makes. It also warms the caches."""
    rows: dict[Contender, int] = {reference: reference.check(setup)}
    for contender in contenders:
        if isinstance(contender, Tidemark):
            rows[contender] = contender.check(setup, reference.output(setup))
        elif isinstance(contender, BareConsumer):
            rows[contender] = 0
    print(f"Results  agree on all {rows[reference]:,} final sessions; no click was dropped", flush=True)
    return rows


def race(setup: Setup, contenders: Sequence[Contender], runs: int) -> dict[Contender, list[Sample]]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    samples: dict[Contender, list[Sample]] = {contender: [] for contender in contenders}
    for run in range(runs):
        print(f"Run {run + 1} of {runs}", file=sys.stderr)
        for contender in reversed(contenders) if run % 2 else contenders:
            samples[contender].append(contender.run(setup))
    return samples


def format_row(name: str, samples: Sequence[Sample], clicks: int, rows: int) -> str:
    seconds = [sample.seconds for sample in samples]
    return ROW.format(
        name,
        f"{median_seconds(samples):.2f} s",
        f"{min(seconds):.2f} to {max(seconds):.2f}",
        f"{statistics.median(sample.cpu_seconds for sample in samples):.2f} s",
        f"{clicks / median_seconds(samples) / 1e6:.2f} M",
        f"{max(sample.peak_bytes for sample in samples) / 1e6:,.0f} MB",
        f"{rows:,}",
    )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    usual = f"repeatable (default: {', '.join(RACES)})"
    add("--workload", choices=[*RACES, *STATE_WORKLOADS], action="append", help=usual)
    add("--count", type=positive, default=10_000_000, help="clicks (default: %(default)s)")
    add("--runs", type=positive, default=5, help="timed runs of each (default: %(default)s)")
    add("--cores", type=positive, default=len(CORES), help="for both programs (default: %(default)s)")
    add("--directory", type=Path, default=Path(__file__).parents[1] / "build/bench", help="for the files")
    add("--program", type=Path, required=True, help=argparse.SUPPRESS)
    add("--bare-consumer", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.workload = arguments.workload or RACES
    if arguments.cores > len(CORES):
        parser.error(f"--cores can be at most {len(CORES)} on this machine")
    if "threads" in arguments.workload and len(CORES) < 2:
        parser.error("the workload 'threads' needs two cores; choose others with --workload")
    return arguments


def compare(setup: Setup, chosen: Sequence[Comparison], cores: int, runs: int) -> None:
    contenders = list(dict.fromkeys(one for each in chosen for one in each.contenders.values()))
    print(f"Input    {setup.count:,} clicks, {setup.clicks.stat().st_size / 1e6:,.0f} MB", flush=True)
    with ExitStack() as stack:
        if any(each.workload == "kafka" for each in chosen):
            setup = replace(setup, broker=stack.enter_context(running_broker(setup.scratch / "kafka")))
            fill_topic(setup)
        rows = check(setup, contenders, DuckDB(cores))
        samples = race(setup, contenders, runs)
        waiting = cost_of_waiting(setup) if setup.broker else None

    for comparison in chosen:
        print(f"\n{comparison.title}")
        print(ROW.format("", "median", "range", "CPU", "clicks/s", "memory", "panes"))
        for name, contender in comparison.contenders.items():
            print(format_row(name, samples[contender], setup.count, rows[contender]))
        first, second = (median_seconds(samples[each]) for each in comparison.contenders.values())
        print(f"  {comparison.verdict.format(second / first)}")
    if waiting is not None:
        print(f"  With nothing to read, the job uses {waiting:.2%} of a core.")


def main() -> None:
    arguments = parse_arguments()
    print(f"Machine  {describe_machine()}")
    tidemark_version = measure([arguments.program, "--version"]).printed.strip()
    print(f"Programs {tidemark_version}, DuckDB {version('duckdb')}, on {arguments.cores} cores", flush=True)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    clicks = generate_clicks(arguments.program, arguments.count, arguments.directory)

    with tempfile.TemporaryDirectory(dir=arguments.directory) as scratch:
        setup = Setup(arguments.program, clicks, arguments.count, Path(scratch), arguments.bare_consumer)
        if chosen := [each for each in comparisons(arguments.cores) if each.workload in arguments.workload]:
            compare(setup, chosen, arguments.cores, arguments.runs)
        for name, workload in STATE_WORKLOADS.items():
            if name in arguments.workload:
                workload(setup)


if __name__ == "__main__":
    main()
