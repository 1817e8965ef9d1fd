"""Holds tables to a dictionary, on seeded histories with all that a connector does, through kills."""

import json
import random
import shutil
import sys
from collections import Counter
from typing import Any

from debezium import START, UNAVAILABLE, event, message, query, wait_until_equal
from lines import records_in
from processes import wait_for
from registry import Json
from support import ConfluentTest, Message, address

PARTITIONS = 3
COUNTRIES = ["AT", "DE", "FR", "IT"]


class History:
    """A database's table, and the messages of its connector."""

    def __init__(self, seed: int, keys: int) -> None:
        self.random = random.Random(seed)
        self.keys = keys
        self.rows: dict[int, Json] = {}
        self.log: list[Message] = []
        self.clock = 0

    def advance(self, changes: int) -> list[Message]:
        """What is sent meanwhile. The connector restarts now and then, from a little way back."""
        sent = []
        for _ in range(changes):
            start = len(self.log)
            self.change()
            sent += self.log[start:]
            if self.random.random() < 0.01:
                sent += self.log[-self.random.randint(1, 30) :]
        return sent

    def change(self) -> None:
        self.clock += self.random.choice([1, 1, 1, 20, 100])
        key, other, luck = (
            self.random.randrange(self.keys),
            self.random.randrange(self.keys),
            self.random.random(),
        )
        if key not in self.rows:
            self.put("c", {"id": key, "bio": f"bio {self.clock}"})
        elif luck < 0.6:
            self.put("u", self.rows[key], {"bio": UNAVAILABLE})
        elif luck < 0.7:
            self.put("u", self.rows[key] | {"bio": f"bio {self.clock}"})
        else:
            row = self.rows.pop(key)
            self.send(key, event("d", self.clock))
            self.send(key, None)
            if luck < 0.8 and other not in self.rows and other != key:
                self.put("c", row | {"id": other})

    def truncate(self) -> list[Message]:
        self.clock += 1
        self.rows.clear()
        self.send(None, event("t", self.clock))
        return self.log[-1:]

    def put(self, op: str, row: Json, left_out: Json | None = None) -> None:
        row = row | {"country": self.random.choice(COUNTRIES), "score": self.random.randrange(1000)}
        self.rows[row["id"]] = row
        self.send(row["id"], event(op, self.clock, row | (left_out or {})))

    def send(self, key: int | None, value: Json | None) -> None:
        sent_at = START + 1000 * self.clock
        self.log.append(
            message(None if key is None else {"id": key}, value, (key or 0) % PARTITIONS, sent_at)
        )

    def tables(self) -> list[Any]:
        rows = [self.rows[key] for key in sorted(self.rows)]
        scores = {each: [row["score"] for row in rows if row["country"] == each] for each in COUNTRIES}
        return [
            [tuple(row.values()) for row in rows],
            [(country, len(each), sum(each)) for country, each in scores.items() if each],
            [(country, max(each)) for country, each in scores.items() if each],
        ]


class ModelTest(ConfluentTest):
    def write_job(self, topic: str, **source: str) -> None:
        job = {
            "sources": {"users": {"input": address(topic), "changes": "debezium"} | source},
            "steps": {
                "sums": {"from": "users", "key": "country", "agg": ["n=count()", "total=sum(score)"]},
                "best": {"from": "users", "key": "country", "agg": "most=max(score)"},
            },
            "sinks": {
                f"{name}_table": {"from": name, "output": "sqlite://out/out.db", "table": name}
                for name in ("users", "sums", "best")
            }
            | {"log": {"from": "users", "output": "out/log.jsonl"}},
        }
        self.write("job.yaml", json.dumps(job))
        (self.directory / "out").mkdir()

    def tables(self) -> list[Any]:
        columns = {"users": "id, bio, country, score", "sums": "country, n, total", "best": "country, most"}
        database = self.directory / "out/out.db"
        return [query(database, f"SELECT {each} FROM {name} ORDER BY 1") for name, each in columns.items()]

    def log(self) -> str:
        path = self.directory / "out/log.jsonl"
        return path.read_text() if path.exists() else ""

    def check_log(self, history: History) -> None:
        """Each retraction withdraws the row that its key has, and the rows that are left are the table."""
        rows: dict[int, Json] = {}
        kinds: Counter[bool] = Counter()
        for row in records_in(self.log()):
            retracts = row.pop("retract")
            kinds[retracts] += 1
            self.assertEqual(rows.pop(row["id"], None), row if retracts else None)
            if not retracts:
                rows[row["id"]] = row
        self.assertEqual(rows, history.rows)
        self.assertGreater(kinds[True], 100)

    @staticmethod
    def tuning(chance: random.Random) -> str:
        memory = chance.choice(["", "--memory 64KB"])
        return f"--threads {chance.randint(1, 3)} --batch-size {chance.choice([7, 100, 5000])} {memory}"

    def test_a_backlog_gives_the_same_bytes_however_it_is_killed(self) -> None:
        seed = 20
        print(f"seed {seed}", file=sys.stderr)
        history, topic = History(seed, 1500), self.new_topic(PARTITIONS)
        self.produce(topic, [*history.advance(2500), *history.truncate(), *history.advance(2500)])
        self.write_job(topic, stop="latest")
        self.run_job("job.yaml --threads 1")
        self.assertEqual(self.tables(), history.tables())
        self.check_log(history)
        whole = self.log()

        shutil.rmtree(self.directory / "out")
        self.write_job(topic, stop="latest")
        flags = "job.yaml --state state --checkpoint-every 50ms"
        for share in (0.1, 0.3, 0.45, 0.6, 0.8):
            job = self.start(f"run {flags} --rate 1500 {self.tuning(history.random)}")
            wait_for(lambda: len(self.log()) >= share * len(whole))  # noqa: B023
            job.kill()
            job.communicate()
        self.run_job(f"{flags} --memory 64KB")
        self.assertEqual(self.log(), whole)
        self.assertEqual(self.tables(), history.tables())

    def test_a_live_job_follows_the_database_through_kills(self) -> None:
        seed = 21
        print(f"seed {seed}", file=sys.stderr)
        history, topic = History(seed, 200), self.new_topic(PARTITIONS)
        self.write_job(topic)
        for turn in range(5):
            job = self.start(
                f"run job.yaml --state state --checkpoint-every 100ms {self.tuning(history.random)}"
            )
            self.produce(topic, [*(history.truncate() if turn == 3 else []), *history.advance(300)])
            wait_until_equal(self.tables, history.tables())
            if turn < 4:
                self.produce(topic, history.advance(300))
                job.kill()
                job.communicate()
        job.terminate()
        self.finish(job)
        self.check_log(history)
