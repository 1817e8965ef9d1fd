"""Adds, removes, renames and reorders aggregates at random, and holds every pane to a plain model.

The model knows nothing of triggers. A job that never changes says which panes there are, and a pane's count
says which records it has: those of its window that came first, or in discarding mode those that came next.
"""

from __future__ import annotations

import json
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deployment import READING, Deployment, Row, aggregates, columns

RUNS = 7
START = 1_700_000_000


@dataclass(frozen=True)
class Aggregate:
    spellings: tuple[str, ...]
    value: Callable[[list[Row]], Any]


def present(rows: list[Row], field: str) -> list[Any]:
    return [row[field] for row in rows if row.get(field) is not None]


def total(values: list[int]) -> int | None:
    return sum(values) if values else None


COUNT = Aggregate(("count()", "COUNT(*)"), len)
SUM = Aggregate(("sum(x)", 'sum( "x" )', "Sum((x))"), lambda rows: total(present(rows, "x")))
OF_RECORDS = (
    SUM,
    Aggregate(("sum(y)",), lambda rows: total(present(rows, "y"))),
    Aggregate(
        ("sum(x*2)", "sum(x * 2)", "sum(twice)"), lambda rows: total([2 * x for x in present(rows, "x")])
    ),
    Aggregate(("min(x)",), lambda rows: min(present(rows, "x"), default=None)),
    Aggregate(("max(x)",), lambda rows: max(present(rows, "x"), default=None)),
    Aggregate(("mean(x)", "avg(x)"), lambda rows: sum(present(rows, "x")) / len(rows) if rows else None),
    Aggregate(("count(y)",), lambda rows: len(present(rows, "y"))),
    Aggregate(("count_distinct(note)",), lambda rows: len(set(present(rows, "note")))),
    Aggregate(("collect(note)",), lambda rows: sorted(present(rows, "note"))),
    Aggregate(("arg_max(x, id)", "arg_max(x,id)"), lambda rows: rows[-1]["x"] if rows else None),
    Aggregate(
        ("count() filter (where x <> 3)", "count(*) FILTER (WHERE x!=3)"),
        lambda rows: sum(row["x"] != 3 for row in rows),
    ),
)
OF_RESULTS = (
    Aggregate(("sum(n)",), lambda rows: sum(present(rows, "n"))),
    Aggregate(("max(n)",), lambda rows: max(present(rows, "n"))),
    Aggregate(("sum(s + n)", "sum(s+n)"), lambda rows: sum(row["s"] + row["n"] for row in rows)),
    Aggregate(("min(s)",), lambda rows: min(present(rows, "s"))),
    Aggregate(("collect(k)",), lambda rows: sorted(present(rows, "k"))),
    Aggregate(("count() filter (where n > 2)",), lambda rows: sum(row["n"] > 2 for row in rows)),
)


class Step:
    """The aggregates that a step has in each run, and the run since which it has had each without a break."""

    def __init__(self, rng: random.Random, pool: tuple[Aggregate, ...], fixed: dict[str, Aggregate]) -> None:
        self.named: list[dict[str, Aggregate]] = []
        self.since: list[dict[Aggregate, int]] = []
        self.calls: list[list[str]] = []
        chosen = [each for each in pool if rng.random() < 0.5]
        for run in range(RUNS):
            rate = rng.choice((0, 0.3, 0.3, 0.5))
            chosen = [each for each in pool if (each in chosen) != (rng.random() < rate)]
            twins = rng.sample(chosen, min(len(chosen), rng.randrange(2)))
            others = rng.sample(chosen + twins, len(chosen) + len(twins))
            pairs = [*fixed.items(), *((f"a{i}", each) for i, each in enumerate(others))]
            rng.shuffle(pairs)
            self.named.append(dict(pairs))
            self.since.append({each: self.since[-1].get(each, run) if run else 0 for _, each in pairs})
            self.calls.append([f"{name}={rng.choice(each.spellings)}" for name, each in pairs])

    def expected(self, run: int, began: int, rows: list[Row]) -> Row:
        since = self.since[run]
        return {
            name: each.value(rows) if since[each] <= began else None for name, each in self.named[run].items()
        }

    def retracted(self, run: int, emitted: int, pane: Row) -> Row:
        values = {each: pane[name] for name, each in self.named[emitted].items()}
        since = self.since[run]
        return {
            name: values[each] if since[each] <= emitted else None for name, each in self.named[run].items()
        }

    def found(self, run: int, pane: Row) -> Row:
        return {name: pane[name] for name in self.named[run]}


def make_records(rng: random.Random) -> list[Row]:
    records: list[Row] = []
    now = START
    for run in range(RUNS):
        for _ in range(rng.randrange(25, 60)):
            now += rng.choice((0, 0, 1, 1, 2))
            record = {
                "id": len(records),
                "run": run,
                "t": now - rng.choice((0, 0, 0, 3, rng.randrange(60))),
                "k": rng.choice(["hot"] * 5 + [f"k{i}" for i in range(4 + run)]),
                "x": rng.randrange(10),
                # A few of these make a log so long that checkpoints store patches of it.
                "note": str(rng.randrange(50)) * 300,
            }
            records.append(record | ({"y": rng.randrange(10)} if not records or rng.random() < 0.5 else {}))
    return records


def window_of(pane: Row) -> tuple[Any, Any]:
    return pane.get("window_start"), pane.get("window_end")


def is_in(record: Row, pane: Row) -> bool:
    start, end = window_of(pane)
    if record["k"] != pane["k"] or start is None:
        return bool(record["k"] == pane["k"])
    return bool(
        datetime.fromisoformat(start).timestamp() <= record["t"] < datetime.fromisoformat(end).timestamp()
    )


def tuning(rng: random.Random) -> str:
    memory = rng.choice(("", "--memory 4KB"))
    return (
        f"--threads {rng.randrange(1, 4)} --batch-size {rng.choice((7, 64))} --checkpoint-every 0s {memory}"
    )


class Model(Deployment):
    def read_panes(self, name: str) -> list[Row]:
        return [
            {column: sorted(value) if isinstance(value, list) else value for column, value in pane.items()}
            for pane in self.new_rows(name)
        ]

    def run_changing(
        self, rng: random.Random, shape: str, step: Step, records: list[Row]
    ) -> list[tuple[int, Row]]:
        job = f"run {READING.replace('0s', '5s')} --derive twice=x*2 --key k --lateness 1d {shape}"
        unchanged = job.replace("--state state", "--state unchanged")
        panes: list[tuple[int, Row]] = []
        for run in range(RUNS):
            self.append(*(record for record in records if record["run"] == run))
            ending = "--incremental" if run < RUNS - 1 else ""
            self.succeed(f"{job} {aggregates(*step.calls[run])} {ending} {tuning(rng)} --output out.jsonl")
            self.succeed(f"{unchanged} --agg n=count() {ending} --output unchanged.jsonl")
            new = self.read_panes("out.jsonl")
            reference = self.new_rows("unchanged.jsonl")
            names = list(reference[0]) if reference else []
            self.assertEqual(columns(new, *names), columns(reference, *names))
            panes += [(run, pane) for pane in new]
        return panes

    def check(self, seed: int, window: str, mode: str, trigger: str = "") -> None:
        self.start_over()
        rng = random.Random(f"{seed} {window} {mode}")
        step = Step(rng, OF_RECORDS, {"n": COUNT})
        records = make_records(rng)
        shape = f"--window {window} --mode {mode} {f'--trigger {trigger}' if trigger else ''}"
        standing: dict[tuple[Any, ...], tuple[int, Row]] = {}
        given: dict[tuple[Any, ...], set[int]] = defaultdict(set)
        lacking = whole = 0
        for run, pane in self.run_changing(rng, shape, step, records):
            place = (pane["k"], *window_of(pane))
            if pane.get("retract"):
                self.assertEqual(
                    step.found(run, pane), step.retracted(run, *standing.pop(place)), (run, place)
                )
                continue
            standing[place] = run, pane
            inside = [record for record in records if is_in(record, pane)]
            earlier = given[place[:1] if window.startswith("session") else place]
            rows = [record for record in inside if record["id"] not in earlier][: pane["n"]]
            if mode == "discarding":
                earlier.update(record["id"] for record in rows)
            began = inside[0]["run"]
            self.assertEqual(step.found(run, pane), step.expected(run, began, rows), (run, place))
            lacking += any(since > began for since in step.since[run].values())
            whole += any(0 < since <= began for since in step.since[run].values())
        self.assertGreater(lacking, 0)
        self.assertGreater(whole, 0)

    def check_all_modes(self, window: str, trigger: str = "") -> None:
        for seed, mode in enumerate(("discarding", "accumulating", "retracting")):
            with self.subTest(mode=mode):
                self.check(seed, window, mode, trigger)

    def test_fixed_windows(self) -> None:
        self.check_all_modes("fixed:40s", "watermark(early=count(3),late=count(1))")

    def test_sliding_windows_that_gain_and_lose_slices(self) -> None:
        self.check_all_modes("sliding:45s/15s")

    def test_sessions(self) -> None:
        self.check_all_modes("session:9s")

    def test_sessions_with_early_panes(self) -> None:
        self.check_all_modes("session:9s", "watermark(early=count(2),late=count(1))")

    def test_the_global_window(self) -> None:
        self.check_all_modes("global", "repeat(count(3))")

    def test_steps_that_take_retractions(self) -> None:
        for seed in range(3):
            with self.subTest(seed=seed):
                self.start_over()
                self.check_later_steps(random.Random(seed))

    def check_later_steps(self, rng: random.Random) -> None:
        first = Step(rng, OF_RECORDS, {"n": COUNT, "s": SUM})
        second = Step(rng, OF_RESULTS, {"keys": COUNT})
        records = make_records(rng)
        standing: dict[str, dict[tuple[Any, ...], tuple[int, Row]]] = defaultdict(dict)
        began: dict[tuple[Any, ...], int] = {}
        for run in range(RUNS):
            self.append(*(record for record in records if record["run"] == run))
            self.write("job.yaml", json.dumps(chain(first.calls[run], second.calls[run], run < RUNS - 1)))
            self.succeed(f"run job.yaml {tuning(rng)}")
            for name in ("keys", "all", "best", "leaders"):
                for pane in self.read_panes(f"{name}.jsonl"):
                    place = (*window_of(pane), pane.get("k"))
                    began.setdefault(window_of(pane), run)
                    if pane["retract"]:
                        del standing[name][place]
                    else:
                        self.assertNotIn(place, standing[name])
                        standing[name][place] = run, pane

        self.assertEqual(len(standing["all"]), len(began))
        for window, first_run in began.items():
            rows = [pane for place, (_, pane) in standing["keys"].items() if place[:2] == window]
            run, pane = standing["all"][(*window, None)]
            self.assertEqual(second.found(run, pane), second.expected(run, first_run, rows), window)
            for name in ("best", "leaders"):
                best = [entry for place, entry in standing[name].items() if place[:2] == window]
                self.assertEqual(
                    sorted((pane["rank"], pane["n"]) for _, pane in best),
                    list(enumerate(sorted(present(rows, "n"), reverse=True)[:2], 1)),
                )
                for run, pane in best:
                    inside = [record for record in records if is_in(record, pane)]
                    whole = first.expected(run, RUNS, inside)
                    sure = first.expected(run, min(first_run, inside[0]["run"]), inside)
                    for column, value in first.found(run, pane).items():
                        self.assertIn(value, (whole[column], sure[column]), (name, window, column))


def chain(first: list[str], second: list[str], is_incremental: bool) -> Row:
    grouping = {"from": "in", "derive": "twice=x*2", "key": "k", "window": "fixed:40s", "agg": first}
    grouping |= {"lateness": "1d", "mode": "retracting"}
    source = {"input": "in.jsonl", "time": "t", "time-format": "s", "watermark-delay": "5s"}
    steps = {
        "keys": grouping,
        "all": {"from": "keys", "agg": second},
        "best": grouping | {"top": 2, "by": "n"},
        "leaders": {"from": "keys", "top": 2, "by": "n"},
    }
    return {
        "sources": {"in": source | {"incremental": is_incremental}},
        "steps": steps,
        "sinks": {f"{name}_out": {"from": name, "output": f"{name}.jsonl"} for name in steps},
        "run": {"state": "state"},
    }
