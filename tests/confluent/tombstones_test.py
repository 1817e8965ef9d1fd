"""Retractions as tombstones: what compaction would leave of a topic is the job's result."""

import json
import random

from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from debezium import event, message, user
from live import LiveTest, as_json
from registry import Json
from support import BY_TOPIC, Message, address, backlog

START = 1_700_000_000
SESSIONS = "--time t --key user --window session:10s --agg 'n=count()'"
RETRACTING = "--watermark-delay 1h --trigger 'repeat(count(1))' --mode retracting"


def compacted(messages: list[Message]) -> dict[bytes | None, Json]:
    last = {message.key: message.value for message in messages}
    return {key: json.loads(value) for key, value in last.items() if value is not None}


def results(rows: list[Json]) -> list[tuple[str, str, str, int]]:
    return sorted((row["user"], row["window_start"], row["window_end"], row["n"]) for row in rows)


class TombstonesTest(LiveTest):
    def compacted_topic(self) -> str:
        return self.new_topic(config={"cleanup.policy": "compact", "min.compaction.lag.ms": "86400000"})

    def test_merged_sessions_leave_only_the_current_rows(self) -> None:
        draw = random.Random(7)
        clicks = [{"user": draw.choice("abc"), "t": START + draw.randrange(900)} for _ in range(300)]
        self.write_rows("in.jsonl", clicks)
        expected = results(self.rows_of(f"--input in.jsonl {SESSIONS}"))
        outputs = []
        for flags in ("--batch-size 1", "--batch-size 64 --threads 3"):
            topic = self.compacted_topic()
            self.run_job(
                f"--input in.jsonl {SESSIONS} {RETRACTING} --tombstones --output {address(topic)} {flags}"
            )
            messages = self.consume(topic)
            self.assertEqual(results(list(compacted(messages).values())), expected)
            outputs.append([(message.key, message.value) for message in messages])
        self.assertEqual(outputs[0], outputs[1])
        self.assertIn(None, [value for _, value in outputs[0]])

    def test_a_replaced_row_gets_no_tombstone(self) -> None:
        self.write_rows("in.jsonl", [{"user": user, "t": START} for user in ("a", "a", None, "a")])
        topic = self.compacted_topic()
        job = f"--input in.jsonl --time t --key user --agg 'n=count()' {RETRACTING} --having 'n < 3'"
        self.run_job(f"{job} --select user --select n --tombstones --output {address(topic)}")
        self.assertEqual(
            [(message.key, message.value) for message in self.consume(topic)],
            [
                (b"a", b'{"user":"a","n":1}'),
                (b"a", b'{"user":"a","n":2}'),
                (b"[null]", b'{"user":null,"n":1}'),
                (b"a", None),
                (b"[null]", b'{"user":null,"n":1}'),  # Its last pane.
            ],
        )

    def test_a_compacted_topic_is_mirrored(self) -> None:
        source, topic = self.compacted_topic(), self.compacted_topic()
        changes = [
            as_json({"plan": plan}, key=key) for key, plan in ((b"a", "free"), (b"b", "free"), (b"a", "paid"))
        ]
        self.produce(source, [*changes, Message(None, b"b")])
        self.run_job(
            f"{backlog(source)} --changes upsert --tombstones --output {address(topic)} --state state"
        )
        messages = self.committed(topic, 4)
        self.assertEqual([message.key for message in messages], [b"a", b"b", b"a", b"b"])
        self.assertEqual({key: row["plan"] for key, row in compacted(messages).items()}, {b"a": "paid"})

    def test_debeziums_changes_become_a_compacted_topic(self) -> None:
        source = self.new_topic()
        history = [
            (1, event("r", 0, user(1, "AT"))),
            (2, event("c", 1, user(2, "DE"))),
            (3, event("c", 2, user(3, "DE"))),
            (1, event("u", 3, user(1, "FR"))),
            (2, event("d", 4, before=user(2, ""))),
            (2, None),
            (3, event("u", 5, user(3, "XX"))),
        ]
        self.produce(source, [message({"id": key}, change) for key, change in history])
        job = f"{backlog(source)} --changes debezium --where \"country != 'XX'\" --tombstones"

        topic = self.compacted_topic()
        self.run_job(f"{job} --output {address(topic)}")
        countries = {key: row["country"] for key, row in compacted(self.consume(topic)).items()}
        self.assertEqual(countries, {b'{"id":1}': "FR"})

        topic = self.compacted_topic()
        in_avro = "--output-format avro --output-key-format avro --output-key id"
        self.run_job(
            f"{job} --output {address(topic)} {in_avro} --output-schema-registry {self.registry.url}"
        )
        read = AvroDeserializer(self.client, conf=BY_TOPIC)
        keys, values = (SerializationContext(topic, part) for part in (MessageField.KEY, MessageField.VALUE))
        self.assertEqual(
            [(read(each.key, keys), read(each.value, values)) for each in self.consume(topic)],
            [({"id": key}, change and change["after"]) for key, change in history[:5]] + [({"id": 3}, None)],
        )

    def test_what_compaction_would_spoil_is_refused(self) -> None:
        self.write_rows("in.jsonl", [{"user": "a", "t": START}])
        job = f"--input in.jsonl --tombstones --output {address('unused')}"
        early = f"{job} {SESSIONS} --watermark-delay 1h --trigger 'repeat(count(1))'"
        self.expect_failure(2, job, "needs the key", "--output-key")
        self.expect_failure(2, f"{early} --mode accumulating", "have since merged", "retracting")
        self.expect_failure(2, f"{early} --mode discarding", "only a window's last pane")
