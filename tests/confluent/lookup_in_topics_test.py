"""Lookups in topics: quiet ones, ones that are loaded in any order, replays, and the example."""

import json
import os
import shutil
import signal
import subprocess
import unittest
import uuid
from pathlib import Path
from typing import Any

from debezium import START, event, message, query, user, wait_until_equal
from lines import records_in
from processes import wait_for
from registry import Json
from support import ConfluentTest, Message, address

DATABASE = os.environ.get("TIDEMARK_TEST_POSTGRESQL", "")
EXAMPLE = Path(__file__).parents[2] / "examples/jobs/enriched_clicks"


def click(second: int, number: int) -> Message:
    return message(None, {"ts": START + 1000 * second, "second": second, "user": number})


def change(op: str, second: int, number: int, country: str) -> Message:
    return message({"id": number}, event(op, second, None if op == "d" else user(number, country)))


class TopicTest(ConfluentTest):
    def setUp(self) -> None:
        super().setUp()
        self.clicks, self.users = self.new_topic(), self.new_topic(2)

    def write_job(self, clicks: Json, users: Json, **step: Any) -> None:
        clicks = {"input": address(self.clicks), "time": "ts", "time-format": "ms"} | clicks
        idle = {} if {"input", "stop"} & set(users) else {"idle-timeout": "300ms"}
        changes = {} if "time" in users else {"changes": "debezium"}
        users = {"input": address(self.users)} | changes | idle | users
        lookup = {"from": "users", "on": "user = id"}
        job = {
            "sources": {"clicks": clicks, "users": users},
            "steps": {"found": {"from": "clicks", "lookup": lookup, "select": ["second", "country"]} | step},
            "sinks": {
                "table": {"from": "found", "output": "sqlite://out.db", "table": "found"},
                "log": {"from": "found", "output": "log.jsonl"},
            },
        }
        self.write("job.yaml", json.dumps(job))

    def wait_for_rows(self, rows: list[tuple[Any, ...]], sql: str = "SELECT * FROM found ORDER BY 1") -> None:
        wait_until_equal(lambda: query(self.directory / "out.db", sql), rows)

    def records_read(self) -> int:
        """By the last checkpoint."""
        process = self.start("state state")
        report = process.communicate()[0]
        return int(json.loads(report)["summary"]["read"]) if process.returncode == 0 else 0

    def test_a_quiet_table_stalls_nothing_and_a_replay_gives_the_same(self) -> None:
        self.write_job({"record": "clicks.rec"}, {"record": "users.rec"})
        job = self.start("run job.yaml")
        self.produce(self.clicks, [click(1, 1)])
        self.wait_for_rows([(1, None)])
        # Which of these the job sees first is a matter of timing, which the recordings must keep.
        for second in range(10, 60, 10):
            self.produce(self.users, [change("u", second, 1, f"country {second}")])
            self.produce(self.clicks, [click(second + 1, 1), click(second, 1)])
            self.wait_for_rows([(1 + second // 5,)], "SELECT count(*) FROM found")
        job.send_signal(signal.SIGINT)
        self.finish(job)
        live = (self.directory / "log.jsonl").read_text()
        self.assertIn("country", records_in(live)[-1]["country"])

        self.write_job({"input": "clicks.rec"}, {"input": "users.rec"})
        for flags in ("--threads 1 --batch-size 1", "--threads 3"):
            self.run_job(f"job.yaml {flags}")
            self.assertEqual((self.directory / "log.jsonl").read_text(), live)

    def test_records_wait_through_a_kill_until_the_table_has_passed_them(self) -> None:
        self.produce(self.users, [change("c", 0, 1, "AT")])
        self.produce(self.clicks, [click(10, 1), click(30, 1), click(7200, 1)])
        self.write_job({}, {"idle-timeout": "never"})
        job = self.start("run job.yaml --state state --checkpoint-every 50ms")
        wait_until_equal(self.records_read, 4)
        job.kill()
        job.communicate()
        self.assertFalse(query(self.directory / "out.db", "SELECT * FROM found"))

        self.produce(self.users, [change("u", 20, 1, "FR"), change("d", 40, 1, "")])
        self.write_job({}, {})
        self.start("run job.yaml --state state --checkpoint-every 50ms")
        self.wait_for_rows([(10, "AT"), (30, "FR"), (7200, None)])

    def test_a_table_that_was_loaded_by_key_is_read_whole_before_any_record(self) -> None:
        rows = [
            {"id": number, "country": "AT", "changed": 9000 if number < 600 else 10} for number in range(900)
        ]
        self.produce(self.clicks, [message(None, {"ts": 100_000, "second": 100, "user": 899})])
        self.produce(self.users, [message(row["id"], row, row["id"] % 2) for row in rows])
        table = {"time": "changed", "time-format": "s", "changes": "upsert", "primary-key": "id"}
        self.write_job({"stop": "latest"}, table | {"stop": "latest"})
        self.run_job("job.yaml --batch-size 10")
        self.wait_for_rows([(100, "AT")])
        (self.directory / "log.jsonl").unlink()
        self.write_job({}, table)
        self.start("run job.yaml --batch-size 10")
        self.wait_for_rows([(100, "AT"), (100, "AT")])

    def test_a_misspelt_column_is_warned_of(self) -> None:
        self.produce(self.users, [change("c", 0, 1, "AT")])
        self.produce(self.clicks, [click(10, 2), click(11, 1)])
        self.write_job({"stop": "latest"}, {"stop": "latest"}, select=["second", "country", "contry"])
        [warning] = [line for line in self.run_job("job.yaml").stderr.splitlines() if "so far" in line]
        self.assertIn('"contry"; did you mean "country"?', warning)

    def test_a_backlog_stays_in_its_topic_while_it_waits(self) -> None:
        count = 90_000
        self.produce(self.users, [change("c", 0, 1, "AT")])
        self.produce(self.clicks, (click(10 + number // 1000, 1) for number in range(count)))
        self.write_job({}, {"idle-timeout": "never"}, select="country")
        job = self.start("run job.yaml --state state --batch-size 500 --threads 1")
        wait_for(lambda: self.records_read() > 65_536)
        job.terminate()
        self.finish(job)
        self.assertLess(self.records_read(), count)
        self.write_job({}, {}, select="country")
        self.start("run job.yaml --state state")
        self.wait_for_rows([("AT", count)], "SELECT country, count(*) FROM found GROUP BY 1")


@unittest.skipUnless(DATABASE, "TIDEMARK_TEST_POSTGRESQL names no database")
class ExampleTest(ConfluentTest):
    def psql(self, sql: str) -> list[str]:
        """Nothing until the job has made the table."""
        command = ["psql", "-XAtq", "-c", sql, DATABASE]
        return subprocess.run(command, text=True, capture_output=True).stdout.splitlines()

    def test_clicks_are_enriched_into_postgresql_once_through_a_kill(self) -> None:
        shutil.copy(EXAMPLE / "job.yaml", self.directory)
        clicks, users, table = self.new_topic(2), self.new_topic(2), f"enriched_{uuid.uuid4().hex}"
        self.addCleanup(self.psql, f"DROP TABLE {table}")
        for each in records_in((EXAMPLE / "users.jsonl").read_text()):
            key = (each["after"] or each["before"])["id"]
            values = [each, None] if each["op"] == "d" else [each]
            self.produce(users, [message({"id": key}, value, key % 2) for value in values])
        records = [message(None, each) for each in records_in((EXAMPLE / "clicks.jsonl").read_text())]
        command = (
            f"run job.yaml --state state --set sources.clicks.input={address(clicks)}"
            f" --set sources.users.input={address(users)} --set sinks.table.output={DATABASE}"
            f" --set sinks.table.table={table} --set sources.users.idle-timeout=1s"
        )
        expected = ["AT free", "DE pro", "FR free", "AT free", "", "DE free", "FR pro", "DE pro", "", ""]
        sql = f"SELECT concat_ws(' ', country, plan) FROM {table} ORDER BY click"

        for first, end in ((0, 6), (6, len(records))):
            self.produce(clicks, records[first:end])
            job = self.start(command)
            wait_until_equal(lambda: self.psql(sql), expected[:end])
            job.kill()
            job.communicate()
