"""Latency within one process, under an open-loop load."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from contenders import SESSIONS, Task
from context import Clicks, Setup
from jvm import Peer, resident_java
from measure import Command, measure
from report import digits, duration
from results import Entry, Result, Verdict
from turns import take_turns

LATE_SHARES = ("30%", "10%", "1%", "0%")
TIMINGS = {"on_time": "on-time", "late": "late"}
BUFFER_TIMEOUTS = (0, 1)
ORIGIN = 1_735_689_600_000
SKIPPED_MS = 1000
MOST_HALVINGS = 3
WARM_UP_SECONDS = 4
PLAIN = "the plain run"
FLOOR = "a bare timer"
LEAD = 10


@dataclass(frozen=True)
class Load:
    """A run plays `speed` seconds of clicks each second."""

    rate: int
    speed: int
    seconds: int
    late: str

    def clicks(self) -> Clicks:
        count = self.rate * self.seconds
        return Clicks(count, math.ceil(count / 20), self.rate / self.speed, self.late)


@dataclass(frozen=True)
class Trial:
    """The figures of each kind of pane that there was, and of the bare timer if one ran."""

    figures: dict[str, dict[str, float]]
    sustained: bool
    disturbed: bool = False

    @staticmethod
    def of(figures: dict[str, dict[str, float]], sustained: bool, disturbed: bool = False) -> Trial:
        some = {kind: figures[kind] for kind in (*TIMINGS, "floor") if (figures.get(kind) or {}).get("count")}
        if "on_time" not in some:
            sys.exit("bench: a run timed no on-time pane; raise --seconds")
        return Trial(some, sustained, disturbed)

    @property
    def counts(self) -> dict[str, int]:
        return {timing: int(self.figures[timing]["count"]) for timing in TIMINGS if timing in self.figures}

    def __str__(self) -> str:
        return duration(self.figures["on_time"]["p99"]) + (", disturbed by the machine" * self.disturbed)


def tidemark(setup: Setup, load: Load, flags: Command = ()) -> Trial:
    command: Command = (
        *(setup.program, "bench", *SESSIONS.flags(), *load.clicks().shape(), *flags),
        *("--rate", str(load.rate), "--speed", str(load.speed), "--duration", f"{load.seconds}s"),
        *("--warm-up", f"{SKIPPED_MS}ms", "--threads", str(setup.cores), "--no-probes", "--json", "-"),
    )
    (run,) = json.loads(measure(command, setup.cores).printed)["runs"]
    figures = {**run["sinks"][0]["latency"], "floor": run.get("floor")}
    return Trial.of(figures, run["sustained"], run.get("disturbed", False))


def flink(peer: Peer, task: Task, load: Load, buffer_timeout: int) -> Trial:
    pace = {"origin": ORIGIN, "speed": load.speed, "skip": SKIPPED_MS, "buffer-timeout": buffer_timeout}
    figures = json.loads(peer("flink-latency", task.settings({"input": task.clicks, **pace})).printed)
    return Trial.of(figures, figures["lag"] <= max(load.seconds / 100, 0.005))


def task_for(setup: Setup, load: Load) -> Task:
    """On the clicks that `tidemark bench` makes: those that arrive before the run's end."""
    clicks, all_clicks = load.clicks(), setup.scratch / "all.jsonl"
    setup.generate(clicks, all_clicks, "--arrival")
    end = ORIGIN + 1000 * load.seconds * load.speed
    played = setup.derive("played", f"FROM clicks WHERE arrival <= {end}", all_clicks)
    return Task(setup, SESSIONS, played, clicks.count)


def entry(name: str, trials: list[Trial], kind: str = "on_time", percentile: str = "p99") -> Entry:
    seconds = [trial.figures[kind][percentile] for trial in trials]
    kept_up = kind == "floor" or all(trial.sustained for trial in trials)
    disturbed = sum(trial.disturbed for trial in trials)
    return Entry(name if kept_up else f"{name}, falling behind", seconds, disturbed=disturbed)


def against_flink(setup: Setup, load: Load, peer: Peer | None) -> tuple[list[Trial], list[Trial]]:
    """Flink's trials are those with the buffer timeout that served it best."""
    task, checked = task_for(setup, load), set()

    def run(name: str, trial: Callable[[], Trial]) -> Trial:
        task.clear()
        found = trial()
        if name not in checked:
            task.check()
            checked.add(name)
        return found

    trials = {"Tidemark": lambda: tidemark(setup, load, ("--real-outputs", "--output", task.output))}
    for timeout in BUFFER_TIMEOUTS:
        if peer:
            trials[f"Flink, buffers of {timeout} ms"] = partial(flink, peer, task, load, timeout)
    runs = take_turns(setup, {name: partial(run, name, trial) for name, trial in trials.items()})
    ours = runs.pop("Tidemark")
    theirs = min(runs.values(), key=lambda each: entry("Flink", each).median, default=[])
    if theirs and theirs[0].counts != ours[0].counts:
        sys.exit(f"bench: Tidemark timed {ours[0].counts} panes, but Flink {theirs[0].counts}")
    return ours, theirs


def against_flink_and_floor(title: str, timing: str, ours: list[Trial], theirs: list[Trial]) -> Result:
    """The floor is the bare timer of Tidemark's runs. An engine that sleeps must also parse and write."""
    sides = ("Tidemark", ours), ("Flink", theirs)
    entries = [entry(name, runs, timing) for name, runs in sides if runs]
    result = Result(title, entries).lead_over(entries[-1].name if theirs else "Flink", target=LEAD)
    if not all("floor" in trial.figures for trial in ours):
        return result
    floor = entry(FLOOR, ours, "floor")
    if theirs:
        share = floor.median / entries[-1].median
        result.verdicts.append(Verdict("share", f"Flink's time goes to {FLOOR} alone", share))
    result.entries.append(floor)
    return result.cost_against(FLOOR)


def latency(setup: Setup) -> Iterator[Result]:
    """The rate is halved until both sustain it. The hardest share comes first, so that it sets the rate."""
    rates = [setup.count // 100 >> halvings for halvings in range(MOST_HALVINGS + 1)]
    with resident_java(setup) if setup.jvm_runs else nullcontext() as peer:
        if peer:
            warm_up = Load(rates[0], 1000, WARM_UP_SECONDS, LATE_SHARES[0])
            task = task_for(setup, warm_up)
            for timeout in BUFFER_TIMEOUTS:
                task.clear()
                flink(peer, task, warm_up, timeout)
        for late in LATE_SHARES:
            while True:
                ours, theirs = against_flink(setup, Load(rates[0], 1000, setup.seconds, late), peer)
                if all(trial.sustained for trial in ours + theirs) or len(rates) == 1:
                    break
                del rates[0]
            for timing in ours[0].counts:
                title = f"p99 of {TIMINGS[timing]} panes, {digits(rates[0])} clicks a second, {late} late"
                yield against_flink_and_floor(title, timing, ours, theirs)


def against_plain(load: Load, runs: dict[str, list[Trial]]) -> Iterator[Result]:
    plain, *others = (entry(name, trials) for name, trials in runs.items())
    for other in others:
        title = f"p99 of on-time panes, {digits(load.rate)} clicks a second, with {other.name}"
        yield Result(title, [other, plain]).cost_against(plain.name, 2)


def plain_and_checkpointed(setup: Setup, load: Load) -> dict[str, Callable[[], Trial]]:
    return {
        PLAIN: partial(tidemark, setup, load),
        "checkpoints": partial(tidemark, setup, load, ("--state", setup.scratch / "state")),
    }


def tail(setup: Setup) -> Iterator[Result]:
    load = Load(setup.count // 100, 1000, setup.seconds, "0%")
    runs = take_turns(setup, plain_and_checkpointed(setup, load))
    if not all("floor" in trial.figures for trial in runs[PLAIN]):
        sys.exit("bench: `tidemark bench` gave no floor; it needs a kernel with /proc/PID/schedstat")
    ours = entry("Tidemark", runs[PLAIN], "on_time", "p99.9")
    floor = entry(FLOOR, runs[PLAIN], "floor", "p99.9")
    title = f"p99.9 of on-time panes, {digits(load.rate)} clicks a second"
    yield Result(title, [ours, floor]).cost_against(floor.name, 4)
    yield from against_plain(load, runs)


def steadiness(setup: Setup) -> Iterator[Result]:
    load = Load(setup.count // 10, 10_000, setup.seconds, "0%")
    late = partial(tidemark, setup, replace(load, late="30%"))
    yield from against_plain(
        load, take_turns(setup, {**plain_and_checkpointed(setup, load), "30% late": late})
    )
