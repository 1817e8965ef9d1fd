"""Tables whose changes are messages: their keys, their tombstones and their formats."""

import json
import os
import signal
import subprocess
import unittest
import uuid
from typing import Any

from debezium import (
    START,
    enveloped,
    event,
    in_base64,
    logical,
    message,
    query,
    struct,
    unscaled,
    user,
    wait_until_equal,
)
from lines import records_in
from support import ConfluentTest, address, backlog

DATABASE = os.environ.get("TIDEMARK_TEST_POSTGRESQL", "")
MIRROR = "--output sqlite://out.db --table users"

HISTORY = [
    message({"id": 1}, event("r", 0, user(1, "AT"))),
    message({"id": 2}, event("r", 0, user(2, "AT"))),
    message({"id": 3}, event("c", 1, user(3, "DE"))),
    message({"id": 1}, event("u", 2, user(1, "FR"))),
    message({"id": 3}, event("d", 3)),
    message({"id": 3}, None),
]


class TopicTest(ConfluentTest):
    def table(self, sql: str = "SELECT * FROM users ORDER BY 1") -> list[tuple[Any, ...]] | None:
        return query(self.directory / "out.db", sql)


class JsonTest(TopicTest):
    def test_a_mirror_has_the_key_of_the_messages(self) -> None:
        topic = self.new_topic()
        self.produce(topic, HISTORY)
        self.run_job(f"{backlog(topic)} --changes debezium {MIRROR} --summary summary.json")
        self.assertEqual(self.table(), [(1, "FR"), (2, "AT")])
        summary = json.loads((self.directory / "summary.json").read_text())
        self.assertEqual([summary[each] for each in ("read", "accepted", "filtered", "bad")], [6, 5, 1, 0])

    def test_other_outputs_of_a_mirrored_table_have_only_its_columns(self) -> None:
        topic = self.new_topic()
        self.produce(topic, HISTORY[:1])
        job = {
            "sources": {"users": {"input": address(topic), "stop": "latest", "changes": "debezium"}},
            "sinks": {
                "mirror": {"from": "users", "output": "sqlite://out.db", "table": "users"},
                "log": {"from": "users"},
            },
        }
        self.write("job.yaml", json.dumps(job))
        self.assertEqual(self.rows_of("job.yaml"), [user(1, "AT") | {"retract": False}])

    def test_a_compacted_topic(self) -> None:
        topic = self.new_topic(config={"cleanup.policy": "compact"})
        changes = [(b"ann", {"n": 1}), (b"bob", {"n": 2}), (b"ann", {"n": 3}), (b"bob", None), (b"eve", None)]
        self.produce(topic, [message(*each) for each in changes])
        self.run_job(f"{backlog(topic)} --changes upsert {MIRROR}")
        self.assertEqual(self.table("SELECT _key, n FROM users"), [("ann", 3)])
        self.run_job(f"{backlog(topic)} --changes upsert --primary-key name {MIRROR}2")
        self.assertEqual(self.table("SELECT name, n FROM users2"), [("ann", 3)])

    def test_structured_keys_are_equal_however_they_are_spelled(self) -> None:
        topic = self.new_topic()
        wrapped = {"schema": struct(id="int32", shop="string"), "payload": {"id": 1, "shop": "a"}}
        keys = [{"shop": "a", "id": 1}, {"shop": "b", "id": 1}, wrapped, {"shop": "c", "id": 1}]
        gone = message(b'{ "id":1,"shop":"c" }', None)
        self.produce(topic, [*(message(key, {"n": i}) for i, key in enumerate(keys)), gone])
        self.run_job(f"{backlog(topic)} --changes upsert {MIRROR}")
        self.assertEqual(self.table("SELECT shop, id, n FROM users ORDER BY 1"), [("a", 1, 2), ("b", 1, 1)])

    def test_what_names_no_row_is_bad(self) -> None:
        topic = self.new_topic()
        self.produce(topic, [message(None, user(1, "AT")), message((1).to_bytes(8), None)])
        flags = f"{backlog(topic)} --changes upsert --on-bad stop"
        self.expect_failure(1, flags, "offset 0", "the message has no key")
        self.expect_failure(1, f"{flags} --primary-key id", "offset 1", 'no key that holds the field "id"')

    def test_a_repeated_tombstone_leaves_a_newer_row(self) -> None:
        topic = self.new_topic()
        again = [message({"id": 3}, event("c", 4, user(3, "IT")))]
        self.produce(topic, [*HISTORY, *again, *HISTORY[3:], *again])
        rows = self.rows_of(
            f"{backlog(topic)} --changes debezium --where id=3 --select country --select _offset"
        )
        log = [("DE", 2, False), ("DE", 2, True), ("IT", 6, False)]
        self.assertEqual([tuple(row.values()) for row in rows], log)

    def test_a_tombstone_alone_removes_a_row(self) -> None:
        topic = self.new_topic()
        self.produce(topic, [*HISTORY[:4], HISTORY[5], message({"id": 2}, {"schema": None, "payload": None})])
        for key in ("", "--primary-key id"):
            self.run_job(f"{backlog(topic)} --changes debezium {key} {MIRROR} --write replace")
            self.assertEqual(self.table(), [(1, "FR")])

    def test_envelopes_of_plain_messages(self) -> None:
        topic = self.new_topic()
        day = logical("int32", "org.apache.kafka.connect.data.Date")
        key = {"schema": {"type": "int32"}, "payload": 7}
        self.produce(topic, [message(key, {"schema": struct(day=day), "payload": {"day": 1}})])
        rows = self.rows_of(
            f"{backlog(topic)} --envelope connect --select _offset --select day --select _key"
        )
        self.assertEqual(rows, [{"_offset": 0, "day": "1970-01-02", "_key": 7}])

    def test_live_counts_go_down_and_a_replay_gives_the_same_panes(self) -> None:
        topic = self.new_topic()
        counts = {"from": "users", "key": "country", "agg": "n=count()"}
        sinks = {
            "table": {"from": "counts", "output": "sqlite://out.db", "table": "counts"},
            "log": {"from": "counts"},
        }

        def write_job(**source: str) -> None:
            users = source | {"changes": "debezium"}
            job = {"sources": {"users": users}, "steps": {"counts": counts}, "sinks": sinks}
            self.write("job.yaml", json.dumps(job))

        write_job(input=address(topic), record="users.rec")
        job = self.start("run job.yaml --status-every never")
        for part, table in ((HISTORY[:3], [("AT", 2), ("DE", 1)]), (HISTORY[3:], [("AT", 1), ("FR", 1)])):
            self.produce(topic, part)
            wait_until_equal(lambda: self.table("SELECT country, n FROM counts ORDER BY 1"), table)
        job.send_signal(signal.SIGINT)
        live = records_in(self.finish(job).stdout)
        self.assertIn(("DE", True), [(row["country"], row["retract"]) for row in live])
        write_job(input="users.rec")
        self.assertEqual(self.rows_of("job.yaml"), live)


@unittest.skipUnless(DATABASE, "TIDEMARK_TEST_POSTGRESQL names no database")
class PostgresqlTest(TopicTest):
    def psql(self, sql: str) -> list[str]:
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql, DATABASE]
        return subprocess.run(command, check=True, text=True, capture_output=True).stdout.splitlines()

    def test_a_live_mirror_in_a_table_with_types(self) -> None:
        topic, table = self.new_topic(), f"mirror_{uuid.uuid4().hex}"
        self.psql(f"CREATE TABLE {table} (id int PRIMARY KEY, total numeric(9, 2), day date, seen timestamp)")
        self.addCleanup(self.psql, f"DROP TABLE {table}")
        schema = struct(
            id="int32",
            total=logical("bytes", "org.apache.kafka.connect.data.Decimal", scale="2"),
            day=logical("int32", "io.debezium.time.Date"),
            seen=logical("int64", "io.debezium.time.MicroTimestamp"),
        )

        def change(op: str, at: int, number: int) -> Any:
            row = {
                "id": number,
                "total": in_base64(unscaled(1050 * at)),
                "day": at,
                "seen": START * 1000 + at,
            }
            key = {"schema": struct(id="int32"), "payload": {"id": number}}
            return message(key, enveloped(schema, event(op, at, None if op == "d" else row)))

        output = f"--output {DATABASE} --table {table} --state state"
        job = self.start(f"run --input {address(topic)} --changes debezium {output}")
        self.produce(topic, [change("c", 1, 1), change("c", 2, 2)])
        wait_until_equal(lambda: self.psql(f"SELECT count(*) FROM {table}"), ["2"])
        self.produce(topic, [change("u", 3, 1), change("d", 4, 2)])
        wait_until_equal(
            lambda: self.psql(f"TABLE {table}"), ["1|31.50|1970-01-04|2025-06-15 15:06:40.000003"]
        )
        job.send_signal(signal.SIGTERM)
        self.finish(job)
