"""Workloads on a Kafka broker of the benchmark's own."""

from __future__ import annotations

import math
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from contenders import SESSIONS, Task, counter
from context import ROOT, Clicks, Setup
from measure import Command, idle_share, measure, pin
from race import Contender, race
from report import duration
from results import Entry, Result, Verdict
from throughput import millions, task_on, warm_up_of
from turns import take_turns

# Before 2.2, librdkafka rests for a second whenever its queue is full, so this one can hold the whole topic.
BARE_PROPERTIES = (
    *("queued.min.messages=10000000", "queued.max.messages.kbytes=2097151"),
    *("max.partition.fetch.bytes=4000000", "fetch.wait.max.ms=10", "fetch.max.bytes=1000000"),
)
PANE_FOR_EACH_MESSAGE = (
    *("--key", "userId", "--window", "fixed:1m", "--lateness", "1m", "--agg", "due=max(due)"),
    *("--trigger", "repeat(count(1))", "--mode", "discarding"),
)
# Only the JVM's optimising compiler uses the processor's AES. Without it all would wait for the broker's TLS.
FULL_COMPILER = ("env", "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4")
ECHO_RATE = 1000
ECHO_WARM_UP = 3 * ECHO_RATE


@contextmanager
def running_broker(setup: Setup, *launcher: str) -> Iterator[str]:
    """Gives its address. A topic that is written to gets 8 partitions."""
    script, directory = ROOT / "scripts/kafka", setup.scratch / "kafka"
    try:
        yield measure([*launcher, script, "start", directory], setup.cores).printed.split()[-1]
    finally:
        measure([script, "remove", directory])


def bare_consumer(setup: Setup, broker: str, *properties: str) -> Contender:
    command: Command = setup.tool("bare_consumer"), broker, "clicks", *BARE_PROPERTIES, *properties
    return counter("a bare consumer", command, setup, setup.count)


def plain_backlog(task: Task, broker: str) -> Result:
    setup, topic = task.setup, f"kafka://{broker}/clicks"
    if setup.jvm_runs:
        setup.generate(warm_up_of(Clicks.usual(setup.count)), f"kafka://{broker}/warm-up")
    topics: dict[str, object] = {"broker": broker, "warm-up": "warm-up", "input": "clicks"}
    floor = bare_consumer(setup, broker)
    # A rack leaves the fetching to librdkafka, but adds no work.
    indirect = task.tidemark(
        "Tidemark through librdkafka", ("--stop", "latest", "--kafka-option", "client.rack=any"), topic
    )
    contenders = [
        task.tidemark(source=topic, flags=("--stop", "latest")),
        indirect,
        task.peer("Flink", "flink-kafka", topics),
        task.peer("Kafka Streams", "streams-kafka", topics),
        floor,
    ]
    result = Result(f"Sessions from Kafka, {millions(setup.count)} clicks", race(setup, contenders))
    idle = idle_share(
        [setup.program, "run", "--input", topic, "--start", "latest", *SESSIONS.flags()], setup.seconds
    )
    result.lead_over("Flink", "Kafka Streams", target=5).pace_against(floor.name, 0.85)
    result.cost_against(indirect.name)
    result.verdicts.append(Verdict("share", "a core with nothing to read", idle, 0.01))
    return result


def tls_backlog(task: Task) -> Result:
    setup, directory = task.setup, task.setup.scratch / "kafka"
    broker, properties = (directory / "tls.address").read_text().strip(), directory / "tls.properties"
    floor = bare_consumer(setup, broker, *properties.read_text().splitlines())
    flags = "--stop", "latest", "--kafka-config", properties
    entries = race(setup, [task.tidemark(source=f"kafka://{broker}/clicks", flags=flags), floor])
    result = Result(f"Sessions from Kafka under TLS, {millions(setup.count)} clicks", entries)
    return result.pace_against(floor.name, 0.7)


def backlog(setup: Setup) -> Iterator[Result]:
    task = task_on(setup, SESSIONS)
    with running_broker(setup, *FULL_COMPILER) as broker:
        setup.generate(Clicks.usual(setup.count), f"kafka://{broker}/clicks")
        yield plain_backlog(task, broker)
        yield tls_backlog(task)


def encoded_backlog(task: Task, broker: str, name: str, *schema: str | Path) -> Contender:
    """The clicks in a topic of their own. `schema` is the flag that reads them and its file, or nothing."""
    topic = f"kafka://{broker}/{name.lower()}"
    fill: Command = task.setup.program, "run", "--input", task.clicks, "--output", topic
    measure([*fill, "--output-key", "userId", *(("--output-schema", schema[1]) if schema else ())])
    return task.tidemark(f"Tidemark from {name}", ("--stop", "latest", *schema), topic)


def schemas(setup: Setup) -> Iterator[Result]:
    task = task_on(setup, SESSIONS)
    with running_broker(setup, *FULL_COMPILER) as broker:
        contenders = [
            encoded_backlog(task, broker, "Protobuf", "--proto", ROOT / "bench/races/click.proto"),
            encoded_backlog(task, broker, "Avro", "--avro-schema", ROOT / "bench/races/click.avsc"),
            encoded_backlog(task, broker, "JSON"),
        ]
        protobuf, avro, json = race(setup, contenders)
    for name, entry in ("Protobuf", protobuf), ("Avro", avro):
        title = f"Sessions from Kafka in {name}, {millions(setup.count)} clicks"
        yield Result(title, [entry, json]).pace_against(json.name, 1)


def round_trip(setup: Setup, broker: str, number: int, relay: Callable[[str, str], Command]) -> float:
    """The p99 of a message's way through `relay`, which passes one new topic to another."""
    there, back = f"there-{number}", f"back-{number}"
    for topic in there, back:
        setup.generate(Clicks.usual(100), f"kafka://{broker}/{topic}")
    messages = str(ECHO_WARM_UP + ECHO_RATE * setup.seconds)
    pin(setup.cores)
    with subprocess.Popen(relay(there, back), stderr=subprocess.DEVNULL) as process:
        try:
            sample = measure(
                [setup.tool("round_trip"), broker, there, back, str(ECHO_RATE), messages], setup.cores
            )
        finally:
            process.kill()
    trips = sorted(map(float, sample.printed.split()[ECHO_WARM_UP:]))
    return trips[math.ceil(0.99 * len(trips)) - 1]


def echo(setup: Setup) -> Iterator[Result]:
    with running_broker(setup) as broker:
        relays: dict[str, Callable[[str, str], Command]] = {
            "Tidemark": lambda there, back: (
                *(setup.program, "run", *PANE_FOR_EACH_MESSAGE, "--threads", str(setup.cores)),
                *("--input", f"kafka://{broker}/{there}", "--output", f"kafka://{broker}/{back}"),
            ),
            "a bare echo": lambda there, back: (setup.tool("bare_echo"), broker, there, back),
        }
        numbers = count()

        def timed(name: str) -> float:
            return round_trip(setup, broker, next(numbers), relays[name])

        runs = take_turns(setup, {name: partial(timed, name) for name in relays}, duration)
    entries = [Entry(name, seconds) for name, seconds in runs.items()]
    yield Result(f"p99 from Kafka to Kafka, {ECHO_RATE:,} messages a second", entries).cost_against(
        "a bare echo", 1.5
    )
