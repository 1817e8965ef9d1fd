"""Avro messages that Confluent's serializer wrote."""

import json

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from support import BY_TOPIC, ConfluentTest, backlog, serialized


def record(name: str, **fields: object) -> str:
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": listed})


class AvroTest(ConfluentTest):
    def test_references_and_keys(self) -> None:
        topic = self.new_topic()
        self.client.register_schema("page", Schema(record("web.Page", url="string"), "AVRO"))
        click = Schema(record("Click", page="web.Page"), "AVRO", [SchemaReference("web.Page", "page", 1)])
        values = AvroSerializer(self.client, click, conf=BY_TOPIC)
        keys = AvroSerializer(self.client, '"long"', conf=BY_TOPIC)
        self.produce(topic, [serialized(topic, values, {"page": {"url": "/a"}}, keys, 7)])
        rows = self.rows_of(
            f"{backlog(topic)} --schema-registry {self.registry.url} --select _key --select page.url"
        )
        self.assertEqual(rows, [{"_key": 7, "page.url": "/a"}])
        self.assertEqual(len(self.consume(topic)), 1)
