"""Sessions through the Flink runner against Flink's own, on one cluster of separate processes."""

from __future__ import annotations

import json
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from broker import running_broker
from contenders import SESSIONS, Task
from context import ROOT, Clicks, Setup
from jvm import JVM_BUILD, class_path
from measure import Command, Sample, cpu_seconds_of, measure
from race import Contender, race
from report import PUBLISHED, digits, duration, figure, markdown_table
from results import Entry, Result, Workload
from throughput import millions, task_on, warm_up_of

SCRIPT = ROOT / "scripts/flink"
RUNNER_JAR = "tidemark-flink.jar"
# The runner's jar also carries the Kafka connector and Jackson, which the peer needs.
PEER_JARS = f"{JVM_BUILD / 'peers-0.jar'}:{ROOT / 'build/flink' / RUNNER_JAR}"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
RUNNER, PEER = "Tidemark on Flink", "Flink's own windows"
HEAP_MB = 8192
PLANNED_RATE = 100e6


@dataclass
class Cluster:
    address: str
    taskmanagers: list[int]
    shuffled_bytes: dict[str, int] = field(default_factory=dict)

    def ask(self, path: str) -> Any:
        with DIRECT.open(f"http://{self.address}/jobs/{path}") as response:
            return json.load(response)

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds_of, self.taskmanagers))

    def last_job(self) -> Any:
        identity = max(self.ask("overview")["jobs"], key=lambda each: each["start-time"])["jid"]
        # Flink answers from a cache that can be seconds old.
        while (job := self.ask(identity))["end-time"] < 0:
            time.sleep(0.2)
        return job

    def run(self, name: str, submit: Command, cores: int) -> Sample:
        """The time is Flink's own, from when it takes up the job. The CPU is the TaskManagers'."""
        before = self.cpu_seconds()
        measure(submit, cores)
        cpu_seconds = self.cpu_seconds() - before
        job = self.last_job()
        self.shuffled_bytes[name] = sum(vertex["metrics"]["write-bytes"] for vertex in job["vertices"])
        seconds = (job["end-time"] - job["timestamps"]["RUNNING"]) / 1e3
        return Sample(seconds, "", cpu_seconds)


@contextmanager
def running_cluster(setup: Setup) -> Iterator[Cluster]:
    """A TaskManager for each core, so that the shuffle crosses sockets."""
    directory = setup.scratch / "flink"
    start: Command = "env", f"TIDEMARK_FLINK_HEAP_MB={HEAP_MB // setup.cores}", SCRIPT, "start", directory
    try:
        address = measure([*start, str(setup.cores)], setup.cores).printed.strip()
        yield Cluster(address, [int(file.read_text()) for file in directory.glob("taskmanager-*.pid")])
    finally:
        measure([SCRIPT, "stop", directory])


def through_runner(cluster: Cluster, task: Task, *source: str) -> Contender:
    setup = task.setup
    command: Command = (
        *(setup.program, "run", "--input", *source, *task.job.flags(), "--output", f"{task.panes}/"),
        *("--runner", "flink", "--flink-address", cluster.address, "--parallelism", str(setup.cores)),
    )
    return task.writer(RUNNER, lambda: cluster.run(RUNNER, command, setup.cores))


def peer(cluster: Cluster, task: Task, workload: str, **source: object) -> Contender:
    cores = task.setup.cores
    place = {"cluster": cluster.address, "jars": PEER_JARS, "cores": cores, "output": task.panes}
    command: Command = (
        *("java", "-cp", class_path()),
        *("tidemark.bench.Peers", workload),
        *(f"{name}={value}" for name, value in {**asdict(task.job), **place, **source}.items()),
    )
    return replace(task.writer(PEER, lambda: cluster.run(PEER, command, cores)), on_jvm=True)


def result_of(cluster: Cluster, task: Task, origin: str, *contenders: Contender) -> Result:
    entries = race(task.setup, contenders)
    entries = [replace(entry, shuffled_bytes=cluster.shuffled_bytes[entry.name]) for entry in entries]
    for entry in entries:
        cpu, shuffled = costs_of(entry)
        print(
            f"  {entry.name}, a record: {duration(cpu)} of CPU, {digits(shuffled)} B shuffled",
            file=sys.stderr,
        )
    title = f"Sessions on a cluster, {millions(task.count)} clicks from {origin}"
    return Result(title, entries).lead_over(PEER, target=3)


def sessions(setup: Setup) -> Iterator[Result]:
    # Another build of the program brings its own runner.
    if setup.program.parent == ROOT / "build/release/bin" or not setup.program.with_name(RUNNER_JAR).exists():
        measure([SCRIPT, "build"])
    task, clicks = task_on(setup, SESSIONS), Clicks.usual(setup.count)
    with running_cluster(setup) as cluster:
        if setup.jvm_runs:
            peer(cluster, task, "flink-file", input=setup.file_of(warm_up_of(clicks))).run()
        ours = through_runner(cluster, task, str(task.clicks))
        yield result_of(cluster, task, "a file", ours, peer(cluster, task, "flink-file", input=task.clicks))

        with running_broker(setup) as broker:
            setup.generate(clicks, f"kafka://{broker}/clicks")
            ours = through_runner(cluster, task, f"kafka://{broker}/clicks", "--stop", "latest")
            theirs = peer(cluster, task, "flink-kafka", broker=broker, input="clicks")
            yield result_of(cluster, task, "Kafka", ours, theirs)


def costs_of(entry: Entry) -> tuple[float, float]:
    """The seconds of CPU and the bytes shuffled, for each record."""
    assert entry.records and entry.cpu_seconds and entry.shuffled_bytes
    return entry.cpu_seconds / entry.records, entry.shuffled_bytes / entry.records


def measured(entry: Entry) -> tuple[str, ...]:
    cpu, shuffled = costs_of(entry)
    return entry.name, duration(entry.median), str(len(entry.seconds)), duration(cpu), f"{digits(shuffled)} B"


def estimated(entry: Entry) -> tuple[str, ...]:
    cpu, shuffled = costs_of(entry)
    return (
        f"{float(f'{cpu * PLANNED_RATE:.2g}'):,.0f}",
        f"{float(f'{shuffled * PLANNED_RATE * 8 / 1e9:.2g}'):,.0f} Gbit/s",
    )


def publish(workload: Workload, manual: Path) -> None:
    results = workload.results
    runs = markdown_table(
        ("Work", "Run", "Median", "Runs", "CPU a record", "Shuffled a record"),
        "|---|---|--:|--:|--:|--:|",
        ((result.title, list(map(measured, result.entries))) for result in results),
    )
    leads = "\n".join(f"- {result.title}: {figure(each)}." for result in results for each in result.verdicts)
    estimate = markdown_table(
        (f"Estimate for {PLANNED_RATE / 1e6:.0f} M clicks a second from Kafka", "Busy cores", "Shuffle"),
        "|---|--:|--:|",
        ((entry.name, [estimated(entry)]) for entry in results[-1].entries),
    )
    text = "\n\n".join([f"Measured on {workload.machine}.", runs, leads, estimate]) + "\n"
    manual.write_text(PUBLISHED.sub(lambda _: text, manual.read_text()))
