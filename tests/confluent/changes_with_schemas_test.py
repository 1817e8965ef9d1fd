"""Debezium's events in Avro and Protobuf, as Confluent's serializers write them."""

import json
from decimal import Decimal
from typing import Any

from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from debezium import START, UNAVAILABLE, event, query, unscaled, user
from registry import Json
from support import BY_TOPIC, ConfluentTest, Message, backlog, serialized

PROTO = """
syntax = "proto3";
message Key { int32 id = 1; }
message Envelope {
  message Value { int32 id = 1; string country = 2; }
  message Source { string connector = 1; int64 ts_ms = 2; string table = 3; int64 lsn = 4; }
  Value before = 1;
  Value after = 2;
  Source source = 3;
  string op = 4;
  int64 ts_ms = 5;
}
"""

HISTORY = [
    (1, event("r", 0, user(1, "AT"))),
    (2, event("c", 1, user(2, "DE"))),
    (3, event("c", 2, user(3, "DE"))),
    (1, event("u", 3, user(1, "FR"))),
    (2, event("d", 4, before=user(2, ""))),
    (2, None),
    (3, None),
]


def record(name: str, **fields: object) -> Json:
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def envelope(**columns: object) -> str:
    source = record("Source", connector="string", ts_ms="long", table="string", lsn=["null", "long"])
    rows = {"before": ["null", record("Value", **columns)], "after": ["null", "Value"]}
    return json.dumps(record("Envelope", **rows, source=source, op="string", ts_ms="long"))


class SchemasTest(ConfluentTest):
    def avro(self, topic: str, schema: str, changes: list[Any]) -> list[Message]:
        values = AvroSerializer(self.client, schema, conf=BY_TOPIC)
        keys = AvroSerializer(self.client, json.dumps(record("Key", id="int")), conf=BY_TOPIC)
        return [serialized(topic, values, value, keys, {"id": key}) for key, value in changes]

    def check_mirror(self, topic: str) -> None:
        """Of the topic, and then of its recording."""
        flags = f"--schema-registry {self.registry.url} --changes debezium --on-bad stop"
        for table, source in (("live", f"{backlog(topic)} --record rec"), ("replayed", "--input rec")):
            self.run_job(f"{source} {flags} --output sqlite://out.db --table {table}")
            self.assertEqual(query(self.directory / "out.db", f"SELECT * FROM {table}"), [(1, "FR")])
        times = self.rows_of(f"{backlog(topic)} {flags} --where id=3 --select _time")
        self.assertEqual([row["_time"] for row in times], ["2025-06-15T15:06:42.000Z"] * 2)

    def test_avro(self) -> None:
        topic = self.new_topic()
        self.produce(topic, self.avro(topic, envelope(id="int", country="string"), HISTORY))
        self.check_mirror(topic)

    def test_protobuf(self) -> None:
        topic = self.new_topic()
        self.write("users.proto", PROTO)
        key, value = (self.message_class("users.proto", name) for name in ("Key", "Envelope"))
        keys, values = (ProtobufSerializer(each, self.client, BY_TOPIC) for each in (key, value))
        messages = [
            serialized(topic, values, change and value(**change), keys, key(id=number))
            for number, change in HISTORY
        ]
        self.produce(topic, messages)
        self.check_mirror(topic)

    def test_debeziums_types_in_avro(self) -> None:
        topic = self.new_topic()
        variable = record("VariableScaleDecimal", scale="int", value="bytes") | {
            "namespace": "io.debezium.data"
        }
        schema = envelope(
            id="int",
            price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
            ratio=["null", variable],
            day={"type": "int", "connect.name": "io.debezium.time.Date"},
            seen=["null", {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}],
            photo="bytes",
        )
        ratio = {"scale": 3, "value": unscaled(-3141)}
        row = {"id": 1, "price": Decimal("19.99"), "ratio": ratio, "day": 1, "seen": START * 1000 + 7}
        update = row | {"day": 2, "photo": UNAVAILABLE.encode()}
        changes = [(1, event("c", 1, row | {"photo": b"png"})), (1, event("u", 2, update))]
        self.produce(topic, self.avro(topic, schema, changes))
        flags = f"{backlog(topic)} --schema-registry {self.registry.url}"
        read = {"price": 19.99, "ratio": -3.141, "day": "1970-01-03", "seen": "2025-06-15T15:06:40.000007"}
        self.assertEqual(
            self.rows_of(f"{flags} --changes debezium")[-1],
            {"id": 1, "photo": "png", "retract": False} | read,
        )
        self.assertEqual(self.rows_of(f"{flags} --select after.day"), [{"after.day": 1}, {"after.day": 2}])
