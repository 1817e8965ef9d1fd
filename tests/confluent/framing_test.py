"""What the three formats share: ids in prefixes and in headers, contexts, and a registry that is away."""

import json
from typing import Any

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from lines import records_in
from live import LiveTest
from support import BY_TOPIC, Message, address, backlog, serialized

AVRO = json.dumps({"type": "record", "name": "Visit", "fields": [{"name": "count", "type": "long"}]})
JSON = json.dumps({"title": "Visit", "type": "object", "properties": {"count": {"type": "integer"}}})
PROTO = 'syntax = "proto3"; message Other {} message Visit { int64 count = 1; }'

IN_HEADERS = BY_TOPIC | {"schema.id.serializer": header_schema_id_serializer}


class FramingTest(LiveTest):
    def setUp(self) -> None:
        super().setUp()
        self.topic = self.new_topic()
        self.flags = f"{backlog(self.topic)} --schema-registry {self.registry.url}"

    def writers(self, conf: dict[str, Any]) -> list[Any]:
        self.write("visit.proto", PROTO)
        visit = self.message_class("visit.proto", "Visit")
        protobuf = ProtobufSerializer(visit, self.client, conf)
        return [
            AvroSerializer(self.client, AVRO, conf=conf),
            JSONSerializer(JSON, self.client, conf=conf),
            lambda fields, context: protobuf(visit(**fields), context),
        ]

    def test_a_topic_that_mixes_formats_and_framings_loses_nothing(self) -> None:
        framings = (BY_TOPIC, IN_HEADERS)
        values, keys = ([each for conf in framings for each in self.writers(conf)] for _ in range(2))
        messages = []
        for count in range(900):
            # First they take turns, and then each has a long run.
            turn = count % 6 if count < 300 else (count - 300) // 100
            messages.append(
                serialized(self.topic, values[turn], {"count": count}, keys[turn], {"count": -count})
            )
        self.produce(self.topic, messages)

        job = "--select count --select _key --on-bad stop"
        expected = [{"count": count, "_key": {"count": -count}} for count in range(900)]
        self.assertEqual(self.rows_of(f"{self.flags} {job} --record mixed.rec"), expected)
        self.assertEqual(
            self.rows_of(f"--input mixed.rec --schema-registry {self.registry.url} {job}"), expected
        )
        self.assertEqual(self.rows_of(self.flags), [{"count": count} for count in range(900)])

    def test_a_key_or_a_header_that_does_not_fit_spoils_only_its_message(self) -> None:
        avro = AvroSerializer(self.client, AVRO, conf=BY_TOPIC)
        good = serialized(self.topic, avro, {"count": 1}, avro, {"count": 2})
        assert good.key
        junk_id = Message(good.value, headers=[("__value_schema_id", b"junk")])
        self.produce(self.topic, [Message(good.value, good.key + b"more"), junk_id, good])
        outcome = self.run_job(f"{self.flags} --select count --select _key --bad-output bad.jsonl")
        self.assertEqual(records_in(outcome.stdout), [{"count": 1, "_key": {"count": 2}}])
        key, header = (self.directory / "bad.jsonl").read_text().splitlines()
        self.assertIn("the key does not fit", key)
        self.assertIn("no header has one", header)

    def test_json_tells_of_a_field_that_its_schema_does_not_list(self) -> None:
        good = serialized(self.topic, JSONSerializer(JSON, self.client, conf=BY_TOPIC), {"count": 1})
        assert good.value
        self.produce(self.topic, [Message(good.value[:-1]), good])
        outcome = self.run_job(f"{self.flags} --select cuont")
        self.assertEqual(records_in(outcome.stdout), [{"cuont": None}])
        self.assertIn('did you mean "count"', outcome.stderr)

    def test_an_id_is_looked_up_in_the_context_that_has_the_topic(self) -> None:
        def register(client: SchemaRegistryClient, subject: str, symbol: str) -> Schema:
            client.register_schema(
                "kind", Schema(json.dumps({"type": "enum", "name": "Kind", "symbols": [symbol]}))
            )
            text = json.dumps(
                {"type": "record", "name": "Visit", "fields": [{"name": "kind", "type": "Kind"}]}
            )
            schema = Schema(text, "AVRO", [SchemaReference("Kind", "kind", 1)])
            self.assertEqual(client.register_schema(subject, schema), 2)
            return schema

        staging_url = f"{self.registry.url}/contexts/.staging"
        staging = SchemaRegistryClient({"url": staging_url})
        register(self.client, "another-value", "elsewhere")
        avro = AvroSerializer(staging, register(staging, f"{self.topic}-value", "staged"), conf=BY_TOPIC)
        self.produce(self.topic, [serialized(self.topic, avro, {"kind": "staged"})])
        self.assertEqual(self.rows_of(self.flags), [{"kind": "staged"}])
        self.assertEqual(
            self.rows_of(f"{backlog(self.topic)} --schema-registry {staging_url}"), [{"kind": "staged"}]
        )

    def test_a_registry_that_is_away_makes_nothing_bad(self) -> None:
        self.produce(
            self.topic, [serialized(self.topic, each, {"count": 1}) for each in self.writers(IN_HEADERS)]
        )
        self.registry.is_down = True
        asked = len(self.registry.requests)
        process = self.start(f"run {self.flags} --on-bad stop")
        self.registry.wait_for_requests(asked + 3)
        self.registry.is_down = False
        outcome = self.finish(process)
        self.assertEqual(records_in(outcome.stdout), [{"count": 1}] * 3)
        self.assertIn("answers again", outcome.stderr)

    def test_a_registry_that_is_away_makes_no_plain_key_bad(self) -> None:
        avro = AvroSerializer(self.client, AVRO, conf=BY_TOPIC)
        like_a_frame = "\0\0\0\0\1 but text"
        first, second = (
            serialized(self.topic, avro, {"count": 1}, key=key.encode()) for key in ("a", like_a_frame)
        )
        self.produce(self.topic, [first])
        source = f"--input {address(self.topic)} --schema-registry {self.registry.url}"
        output = "--output out.jsonl --state state --checkpoint-every 100ms"
        job = self.start(f"run {source} --select _key --on-bad stop {output}")
        self.wait_until(job, lambda: len(self.rows_in("out.jsonl")) == 1)
        self.registry.is_down = True
        asked = len(self.registry.requests)
        self.produce(self.topic, [second])
        self.registry.wait_for_requests(asked + 3)
        self.registry.is_down = False
        self.wait_until(job, lambda: len(self.rows_in("out.jsonl")) == 2)
        self.assertEqual(self.rows_in("out.jsonl"), [{"_key": "a"}, {"_key": like_a_frame}])
