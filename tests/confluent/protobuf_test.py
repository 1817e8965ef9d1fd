"""Protobuf messages that Google's and Confluent's Python libraries wrote."""

import json
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format
from lines import records_in
from support import BY_TOPIC, ConfluentTest, Message, address, backlog, serialized

PLACE = 'syntax = "proto3"; package geo; message Place { string city = 1; }'

SHOP = """
syntax = "proto3";
package shop;
import "geo/place.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "google/type/timeofday.proto";

message Key { int64 id = 1; }

message Click {
  enum Kind { VIEW = 0; CART = 1; }
  map<string, int32> counts = 1;
  message Item { string sku = 1; uint32 price = 2; }
  string user = 2;
  Kind kind = 3;
  google.protobuf.Timestamp at = 4;
  google.protobuf.Duration dwell = 5;
  google.protobuf.Int32Value rank = 6;
  google.protobuf.Struct extra = 7;
  google.protobuf.FieldMask changed = 8;
  google.type.Date day = 9;
  google.type.TimeOfDay opens = 10;
  geo.Place place = 11;
  repeated Item items = 12;
  oneof source { string ad = 13; int32 mail = 14; }
  optional bool mobile = 15;
  uint64 hash = 16;
}
"""

UNSET = dict.fromkeys(
    ["at", "dwell", "rank", "extra", "changed", "day", "opens", "place", "ad", "mail", "mobile"]
)
EMPTY = UNSET | {"counts": {}, "user": "", "kind": "VIEW", "items": [], "hash": 0}


class ProtobufTest(ConfluentTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("geo/place.proto", PLACE)
        self.write("shop/click.proto", SHOP)
        self.topic = self.new_topic()
        self.Click = self.message_class("shop/click.proto", "shop.Click")
        self.plain = f"{backlog(self.topic)} --proto shop/click.proto --proto-message Click"
        self.framed = f"{backlog(self.topic)} --schema-registry {self.registry.url}"

    def click(self, **fields: Any) -> Any:
        return json_format.ParseDict(fields, self.Click())

    def with_frame(self, message: Any, **conf: Any) -> Message:
        return serialized(
            self.topic, ProtobufSerializer(type(message), self.client, BY_TOPIC | conf), message
        )

    def test_every_type_from_a_file_a_descriptor_set_and_a_registry(self) -> None:
        alike = {
            "counts": {"b": 2, "a": 0},
            "user": "ann",
            "kind": "CART",
            "at": "2025-01-31T12:00:00.250Z",
            "rank": 0,
            "extra": {"n": 1.5, "list": [True, None, "x"], "inner": {}},
            "changed": "user,place.city",
            "place": {"city": "Oslo"},
            "items": [{"sku": "s", "price": 3}],
            "mail": 0,
            "mobile": False,
            "hash": 2**64 - 1,
        }
        day = {"year": 2025, "month": 1, "day": 31}
        clicks = [self.click(**alike, dwell="1.5s", day=day, opens={"hours": 9}), self.click()]
        expected = [EMPTY | alike | {"dwell": 1500, "day": "2025-01-31", "opens": "09:00:00.000"}, EMPTY]
        by_name = " ".join(f"--select {name}" for name in EMPTY)

        self.produce(self.topic, [Message(click.SerializeToString()) for click in clicks])
        self.assertEqual(self.rows_of(self.plain), expected)
        self.assertEqual(self.rows_of(self.plain.replace(".proto", ".proto.desc") + f" {by_name}"), expected)

        self.produce(self.topic, [self.with_frame(click) for click in clicks])
        self.assertEqual(self.rows_of(self.framed), expected)
        self.assertEqual(self.rows_of(f"{self.plain} --schema-registry {self.registry.url}"), expected * 2)

        copy = self.new_topic()
        schema = "--output-schema shop/click.proto --output-message Click"
        self.run_job(f"{self.framed} --output {address(copy)} {schema}")
        read = ProtobufDeserializer(self.Click, BY_TOPIC)
        context = SerializationContext(copy, MessageField.VALUE)
        self.assertEqual([read(each.value, context) for each in self.consume(copy)], clicks)

    def test_windows_by_a_timestamp_and_arithmetic_with_a_duration(self) -> None:
        times = ["12:00:01", "12:00:59", "12:01:00"]
        clicks = [self.click(at=f"2025-01-31T{time}Z", dwell="0.00025s", extra={"n": 2}) for time in times]
        self.produce(self.topic, [self.with_frame(click) for click in clicks])
        job = "--time at --window fixed:1m --agg ms=sum(dwell) --agg n=sum(extra.n)"
        self.assertEqual(
            [(r["ms"], r["n"]) for r in self.rows_of(f"{self.framed} {job}")], [(0.5, 4), (0.25, 2)]
        )
        rows = self.rows_of(f"{self.framed} --derive 'later=at + dwell * 4000' --select later")
        self.assertEqual(rows[0], {"later": "2025-01-31T12:00:02.000Z"})

    def test_indexes_tell_the_types_of_one_file_apart(self) -> None:
        key = self.message_class("shop/click.proto", "shop.Key")
        messages = [key(id=4), self.Click.Item(sku="s"), self.click(user="ann")]
        self.produce(self.topic, [self.with_frame(message) for message in messages])
        rows = self.rows_of(f"{self.framed} --select id --select sku --select user")
        self.assertEqual(
            [list(row.values()) for row in rows], [[4, None, None], [None, "s", None], [None, None, "ann"]]
        )

    def test_a_schema_that_was_registered_as_text(self) -> None:
        self.client.register_schema("places", Schema(PLACE, "PROTOBUF"))
        references = [SchemaReference("geo/place.proto", "places", 1)]
        self.client.register_schema(f"{self.topic}-value", Schema(SHOP, "PROTOBUF", references))
        latest = {"auto.register.schemas": False, "use.latest.version": True}
        self.produce(self.topic, [self.with_frame(self.click(place={"city": "Oslo"}), **latest)])
        self.assertEqual(self.rows_of(f"{self.framed} --select place.city"), [{"place.city": "Oslo"}])

    def test_evolution(self) -> None:
        versions = ["string name = 1;", "string user = 1; int32 ms = 2;"]
        for number, fields in enumerate(versions):
            self.write(f"v{number}.proto", f'syntax = "proto3"; message Visit {{ {fields} }}')
        old, new = (self.message_class(f"v{number}.proto", "Visit") for number in range(2))
        self.produce(self.topic, [self.with_frame(old(name="ann")), self.with_frame(new(user="bob", ms=5))])

        outcome = self.run_job(f"{self.framed} --select user --select ms")
        self.assertEqual(records_in(outcome.stdout), [{"user": None, "ms": None}, {"user": "bob", "ms": 5}])
        self.assertIn('schema 1 has no field "user"', outcome.stderr)
        rows = self.rows_of(f"{self.framed} --proto v1.proto")
        self.assertEqual(rows, [{"user": "ann", "ms": 0}, {"user": "bob", "ms": 5}])

    def test_keys(self) -> None:
        key = self.message_class("shop/click.proto", "shop.Key")
        values, keys = (ProtobufSerializer(kind, self.client, BY_TOPIC) for kind in (self.Click, key))
        framed = serialized(self.topic, values, self.click(), keys, key(id=1))
        plain = serialized(self.topic, values, self.click(), key=key(id=2).SerializeToString())
        self.produce(self.topic, [framed, plain])
        rows = self.rows_of(f"{self.framed} --select _key")
        self.assertEqual(rows, [{"_key": {"id": 1}}, {"_key": "\b\x02"}])
        rows = self.rows_of(f"{self.framed} --select _key --proto shop/click.proto --proto-key-message Key")
        self.assertEqual(rows, [{"_key": {"id": 1}}, {"_key": {"id": 2}}])

    def test_a_misfit_is_a_bad_record_with_its_offset_and_reason(self) -> None:
        good = self.with_frame(self.click(user="ann"))
        assert good.value
        self.produce(self.topic, [good, Message(good.value[:-1]), Message(b"{}"), Message(None), good])
        self.assertEqual(len(self.rows_of(f"{self.framed} --select user --bad-output bad.jsonl")), 2)
        bad = [json.dumps(row) for row in records_in((self.directory / "bad.jsonl").read_text())]
        reasons = ["ends in the middle of a value", "--proto FILE", "tombstone"]
        self.assertEqual(len(bad), len(reasons))
        for row, reason in zip(bad, reasons, strict=True):
            self.assertIn(reason, row)
        self.expect_failure(1, f"{self.framed} --on-bad stop", "offset 1", "does not fit schema")

    def test_unnest_and_replay(self) -> None:
        click = self.click(user="ann", items=[{"sku": "a"}, {"sku": "b", "price": 2}])
        self.produce(self.topic, [self.with_frame(click)])
        job = "--select user --select sku --select price"
        expected = [{"user": "ann", "sku": "a", "price": 0}, {"user": "ann", "sku": "b", "price": 2}]
        self.assertEqual(self.rows_of(f"{self.framed} --unnest items {job} --record clicks.rec"), expected)
        self.assertEqual(
            self.rows_of(f"--input clicks.rec --schema-registry {self.registry.url} {job}"), expected
        )
        self.expect_failure(2, f"--input clicks.rec {job}", "--schema-registry URL", "--proto FILE")

    def test_wrong_usage(self) -> None:
        self.write("in.jsonl", "{}\n")
        self.expect_failure(2, "--input in.jsonl --proto geo/place.proto", "not from files")
        self.expect_failure(
            2, f"{backlog(self.topic)} --proto shop/click.proto", "shop.Key", "--proto-message"
        )
        self.expect_failure(2, f"{backlog(self.topic)} --proto-message Click", "--proto FILE")
        self.expect_failure(2, f"{self.plain} --format jsonl", "remove --format")
