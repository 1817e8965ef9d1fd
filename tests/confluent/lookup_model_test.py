"""Holds lookups to a list of all the rows that there ever were, on seeded histories, through kills."""

import json
import random
import shutil
import sys
from dataclasses import dataclass
from math import inf

from debezium import START, event
from lines import records_in
from processes import wait_for
from registry import Json
from support import ConfluentTest

SECONDS = 3000
TEAMS = 400


@dataclass
class Version:
    row: Json
    since: int
    until: float = inf


class Table:
    """Rows that are inserted, moved to other teams and deleted. A team may have several, or none."""

    def __init__(self, chance: random.Random, keys: int) -> None:
        self.versions: list[Version] = []
        self.events: list[Json] = []
        self.current: dict[int, Version] = {}
        for second in sorted(chance.choices(range(SECONDS), k=SECONDS)):
            key = chance.randrange(keys)
            old = self.current.pop(key, None)
            if old:
                old.until = second
            if old and chance.random() < 0.3:
                self.events.append(event("d", second, before={"id": key}))
                continue
            team = old.row["team"] if old and chance.random() < 0.6 else chance.randrange(TEAMS)
            row = {"id": key, "team": team, "version": len(self.versions), "second": second}
            self.current[key] = Version(row, second)
            self.versions.append(self.current[key])
            self.events.append(event("u" if old else "c", second, row))

    def version_at(self, team: int, second: int) -> int | None:
        rows = (each for each in reversed(self.versions) if each.row["team"] == team)
        return next((each.row["version"] for each in rows if each.since <= second < each.until), None)


class ModelTest(ConfluentTest):
    def setUp(self) -> None:
        super().setUp()
        seed = 22
        print(f"seed {seed}", file=sys.stderr)
        self.random = random.Random(seed)
        self.users = Table(self.random, 600)

    def write_job(self, records: list[Json], source: Json, **step: object) -> None:
        for name, lines in (("users", self.users.events), ("records", records)):
            self.write(f"{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        users = {"input": "users.jsonl", "changes": "debezium", "primary-key": "id", "watermark-delay": "20s"}
        lookup = {"from": "users", "on": "team", "add": "version", "prefix": "user_"}
        job = {
            "sources": {"records": {"input": "records.jsonl"} | source, "users": users},
            "steps": {"found": {"from": "records", "lookup": lookup, "late-output": "out/late.jsonl"} | step},
            "sinks": {"out": {"from": "found", "output": "out/found.jsonl"}},
        }
        self.write("job.yaml", json.dumps(job))

    def output(self, name: str = "found") -> str:
        path = self.directory / f"out/{name}.jsonl"
        return path.read_text() if path.exists() else ""

    def run_afresh(self, flags: str) -> tuple[str, str]:
        self.clear()
        self.run_job(f"job.yaml {flags}")
        return self.output(), self.output("late")

    def clear(self) -> None:
        shutil.rmtree(self.directory / "out", ignore_errors=True)
        (self.directory / "out").mkdir()

    def run_in_all_ways(self) -> tuple[list[Json], list[Json]]:
        """Returns what was found and what was late, which no way of running may change."""
        whole = self.run_afresh("--threads 1")
        self.assertEqual(self.run_afresh("--threads 3 --batch-size 5 --memory 64KB"), whole)

        self.clear()
        flags = "job.yaml --state state --checkpoint-every 50ms"
        for share in (0.1, 0.3, 0.5, 0.7):
            tuning = (
                f"--threads {self.random.randint(1, 3)} --batch-size {self.random.choice([7, 100, 5000])}"
            )
            job = self.start(f"run {flags} --rate 1500 {tuning} {self.random.choice(['', '--memory 64KB'])}")
            wait_for(lambda: len(self.output()) >= share * len(whole[0]))  # noqa: B023
            job.kill()
            job.communicate()
        self.run_job(f"{flags} --memory 64KB")
        self.assertEqual((self.output(), self.output("late")), whole)
        return records_in(whole[0]), records_in(whole[1])

    def test_each_click_has_the_row_of_its_time_or_is_late(self) -> None:
        clicks: list[Json] = []
        for now in range(SECONDS):
            second = now - self.random.choice([0, 0, 0, 3, 30, self.random.randrange(600)])
            team = self.random.randrange(TEAMS)
            clicks.append({"n": now, "second": second, "ts": START + 1000 * second, "team": team})
        self.write_job(clicks, {"time": "ts", "time-format": "ms", "watermark-delay": "5s"}, lateness="25s")

        found, late = self.run_in_all_ways()
        self.assertEqual(sorted(row["n"] for row in found + late), list(range(SECONDS)))
        for row in found:
            self.assertEqual(row["user_version"], self.users.version_at(row["team"], row["second"]), row)
        self.assertGreater(min(row["n"] - row["second"] for row in late), 30)
        self.assertGreater(sum(row["n"] - row["second"] > 60 for row in found), 20)

    def test_a_row_that_changes_is_retracted_with_what_it_was_given(self) -> None:
        orders = Table(self.random, 300)
        self.write_job(orders.events, {"changes": "debezium", "primary-key": "id", "watermark-delay": "0s"})

        found, late = self.run_in_all_ways()
        self.assertEqual(late, [])
        rows: dict[int, Json] = {}
        for row in found:
            retracts = row.pop("retract")
            self.assertEqual(rows.pop(row["id"], None), row if retracts else None)
            self.assertEqual(row["user_version"], self.users.version_at(row["team"], row["second"]), row)
            if not retracts:
                rows[row["id"]] = row
        self.assertEqual(
            {key: row["version"] for key, row in rows.items()},
            {key: each.row["version"] for key, each in orders.current.items()},
        )
