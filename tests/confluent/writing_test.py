"""Avro and Protobuf that the program wrote, as Confluent's deserializers read it."""

import io
import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import fastavro
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import MessageToDict
from live import LiveTest, as_json
from registry import Json
from support import BY_TOPIC, address, backlog

START = datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)
WINDOWS = "--time t --key user --window fixed:10s --agg 'n=count()' --agg 'spent=sum(price)'"
CLICKS: list[Json] = [
    {"user": "a", "t": 1_700_000_001, "price": 2},
    {"user": "b", "t": 1_700_000_002, "price": 2.5},
]


def record(**fields: Any) -> str:
    listed = [
        {"name": name} | (kind if "default" in kind else {"type": kind}) for name, kind in fields.items()
    ]
    return json.dumps({"type": "record", "name": "shop.Order", "fields": listed})


def present(value: Any) -> Any:
    """Without the members that are null, which a schema does not tell from those that are absent."""
    if isinstance(value, dict):
        return {name: present(each) for name, each in value.items() if each is not None}
    return [present(each) for each in value] if isinstance(value, list) else value


class WritingTest(LiveTest):
    def setUp(self) -> None:
        super().setUp()
        self.topic = self.new_topic()
        self.subject = f"{self.topic}-value"
        self.job = (
            f"--input in.jsonl --output {address(self.topic)} --output-schema-registry {self.registry.url}"
        )

    def send(self, rows: list[Json], flags: str) -> None:
        self.write_rows("in.jsonl", rows)
        self.run_job(f"{self.job} {flags}")

    def refuse(self, rows: list[Json], flags: str, *parts: str) -> None:
        self.write_rows("in.jsonl", rows)
        self.expect_failure(1, f"{self.job} {flags}", *parts)

    def values(self, deserializer: Any, count: int = 0) -> list[Any]:
        context = SerializationContext(self.topic, MessageField.VALUE)
        return [deserializer(message.value, context) for message in self.committed(self.topic, count)]

    def keys(self, deserializer: Any) -> list[Any]:
        context = SerializationContext(self.topic, MessageField.KEY)
        return [deserializer(message.key, context) for message in self.consume(self.topic)]

    def latest(self, subject: str = "") -> str:
        return str(self.registry.versions_of(subject or self.subject)[-1].schema["schema"])


class AvroWritingTest(WritingTest):
    def reader(self, schema: str | None = None) -> Any:
        return AvroDeserializer(self.client, schema, conf=BY_TOPIC)

    def test_aggregates_and_their_keys(self) -> None:
        self.send(CLICKS, f"{WINDOWS} --output-format avro --output-key-format avro")
        rows = self.values(self.reader())
        self.assertEqual(
            [(row["user"], row["n"], row["spent"]) for row in rows], [("a", 1, 2), ("b", 1, 2.5)]
        )
        self.assertEqual(rows[0]["window_start"], START)
        self.assertEqual(self.keys(self.reader()), [{"user": "a"}, {"user": "b"}])

    def test_a_derived_schema_grows_and_loses_nothing(self) -> None:
        rows: list[Json] = [
            {"n": 1, "later": None, "tags": []},
            {"n": 2.5, "later": True, "tags": ["a", None, 3], "page": {"url": "/a"}},
            {"n": 2**63 - 1, "page": {"size": [[1], []], "from": {"url": "é"}}},
            {"n": "many", "later": [{"a": 1}]},
        ]
        self.send(rows[:2], "--output-format avro")
        self.send(rows[2:], "--output-format avro")
        self.assertEqual(present(self.values(self.reader())), present(rows))
        self.assertEqual(present(self.values(self.reader(self.latest()))), present(rows))
        again = self.rows_of(f"{backlog(self.topic)} --schema-registry {self.registry.url}")
        self.assertEqual(present(again), present(rows))

        versions = len(self.registry.versions)
        self.send(rows, "--output-format avro")
        self.assertEqual(len(self.registry.versions), versions)

    def test_what_no_type_holds_is_text(self) -> None:
        wide = {f"k{i}": i for i in range(101)}
        self.write(
            "in.jsonl",
            f'{{"id":{2**70},"fine":0.12345678901234567890123,"user-id":1,"wide":{json.dumps(wide)}}}',
        )
        self.run_job(f"{self.job} --output-format avro")
        (row,) = self.values(self.reader())
        self.assertEqual(json.loads(row.pop("wide")), wide)
        self.assertEqual(row, {"id": str(2**70), "fine": "0.12345678901234567890123", "user_id": 1})
        self.refuse(
            [{"user-id": 1, "user_id": 2}], "--output-format avro", '"user_id" would get the values of two'
        )

    def test_stated_types(self) -> None:
        self.write("in.csv", "n,t,code\n7,14/11/2023 22:13:20,007\n")
        types = "--column-type n=integer --column-type t=time --time t --time-format '%d/%m/%Y %H:%M:%S'"
        self.run_job(f"{self.job.replace('in.jsonl', 'in.csv')} --output-format avro {types}")
        self.assertEqual(self.values(self.reader()), [{"n": 7, "t": START, "code": "007"}])

    def test_the_bytes_do_not_depend_on_batches(self) -> None:
        rows: list[Json] = [{"n": i, f"f{i // 100}": i} for i in range(500)]
        self.send(rows, "--output-format avro --batch-size 7 --threads 3")
        first = [(message.value or b"")[5:] for message in self.consume(self.topic)]
        other = self.new_topic()
        self.job = self.job.replace(self.topic, other)
        self.send(rows, "--output-format avro --threads 1")
        self.assertEqual([(message.value or b"")[5:] for message in self.consume(other)], first)

    def test_a_given_schema(self) -> None:
        money = {"logicalType": "decimal", "precision": 6, "scale": 2}
        schema = record(
            id={"type": "string", "logicalType": "uuid"},
            count="int",
            state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
            price={"type": "bytes"} | money,
            refund={"type": "fixed", "name": "Refund", "size": 5} | money,
            at={"type": "long", "logicalType": "timestamp-micros"},
            day={"type": "int", "logicalType": "date"},
            hour={"type": "int", "logicalType": "time-millis"},
            weights={"type": "map", "values": "float"},
            code=["null", "string", "double"],
            note={"type": "string", "default": "none"},
            parent=["null", "shop.Order"],
        )
        self.write("order.avsc", schema)
        order = uuid.UUID(int=7)
        row = {"id": str(order), "count": "3", "state": "PAID", "price": 1.28, "refund": -1234.5, "code": 5}
        times = {"at": "2023-11-14T23:13:20.000123+01:00", "day": "1969-12-31", "hour": "10:00:00.250"}
        good: Json = row | times | {"weights": {"a": 0.5}}
        self.send([good], "--output-schema order.avsc")
        self.assertEqual(self.latest(), schema)
        expected = {
            "id": order,
            "count": 3,
            "price": Decimal("1.28"),
            "refund": Decimal("-1234.50"),
            "code": 5.0,
        }
        read = {
            "at": START.replace(microsecond=123),
            "day": date(1969, 12, 31),
            "hour": time(10, 0, 0, 250_000),
        }
        self.assertEqual(
            self.values(self.reader()), [good | expected | read | {"note": "none", "parent": None}]
        )

        for change, why in (
            ({"count": 2**31}, '"count" is 2147483648, which the type int cannot hold'),
            ({"price": 1.281}, "decimal(6, 2)"),
            ({"price": 10_000}, "decimal(6, 2)"),
            ({"state": "LOST"}, '"state" is "LOST"'),
            ({"extra": 1}, '"extra" is not in the schema'),
            ({"parent": {"id": "x"}}, '"parent.count" is missing'),
        ):
            with self.subTest(why):
                self.refuse([good | change], "--output-schema order.avsc", why)
        self.assertEqual(len(self.consume(self.topic)), 1)

    def test_a_null_takes_the_default_of_a_field_that_cannot_be_null(self) -> None:
        optional = {"type": ["string", "null"], "default": "none"}
        self.write("order.avsc", record(note={"type": "string", "default": "none"}, code=optional))
        self.send([{"note": "a", "code": "b"}, {}], "--select note --select code --output-schema order.avsc")
        self.assertEqual(
            self.values(self.reader()), [{"note": "a", "code": "b"}, {"note": "none", "code": None}]
        )

    def test_a_job_goes_on_once_the_row_that_stopped_it_is_mended(self) -> None:
        self.write("order.avsc", record(n="long"))
        flags = "--output-schema order.avsc --state state --batch-size 1 --checkpoint-every 1ms"
        self.refuse([{"n": 1}, {"n": 2.5}, {"n": 3}], f"{flags} --select n", '"n" is 2.5')
        self.run_job(f"{self.job} {flags} --select 'n=floor(n)'")
        self.assertEqual(self.values(self.reader(), 3), [{"n": 1}, {"n": 2}, {"n": 3}])

    def test_a_subjects_own_schema_is_used_and_never_changed(self) -> None:
        self.client.register_schema(self.subject, Schema(record(n="int"), "AVRO"))
        self.write("key.avsc", '"string"')
        job = "--key user --agg 'n=count()' --select user --select n"
        self.send(CLICKS, f"{job} --output-format avro --output-key-schema key.avsc")
        self.assertEqual(self.values(self.reader()), [{"n": 1}, {"n": 1}])
        self.assertEqual(self.keys(self.reader()), ["a", "b"])
        self.refuse([{"n": 1, "m": 2}], "--output-format avro", '"m" is not in the schema')
        self.refuse([{"n": 1}], "--output-format protobuf", "are not Protobuf", "--output-subject")
        self.assertEqual(len(self.registry.versions_of(self.subject)), 1)

    def test_a_keys_schema_never_grows(self) -> None:
        flags = "--output-key-format avro --output-key user"
        self.refuse([{"user": 1}, {"user": "a"}], flags, "key schema", '"user" is "a"', "a new topic")
        self.assertEqual(len(self.registry.versions), 1)

    def test_subjects_and_bare_messages(self) -> None:
        self.write("order.avsc", record(n="long"))
        self.write_rows("in.jsonl", [{"n": 5}])
        self.run_job(f"--input in.jsonl --output {address(self.topic)} --output-schema order.avsc")
        (message,) = self.consume(self.topic)
        bare = io.BytesIO(message.value or b"")
        self.assertEqual(fastavro.schemaless_reader(bare, json.loads(record(n="long"))), {"n": 5})
        self.run_job(f"{self.job} --output-schema order.avsc --output-subject {{topic}}-{{record}}")
        self.assertEqual([each.subject for each in self.registry.versions], [f"{self.topic}-shop.Order"])
        self.expect_failure(
            2,
            f"--input in.jsonl --output {address(self.topic)} --output-format avro",
            "--output-schema-registry",
        )

    def test_the_inputs_registry_serves(self) -> None:
        self.send([{"n": 1}], "--output-format avro")
        source, self.topic = self.topic, self.new_topic()
        registry = f"--schema-registry {self.registry.url}"
        self.run_job(f"{backlog(source)} {registry} --output {address(self.topic)} --output-format avro")
        self.assertEqual(self.values(self.reader()), [{"n": 1}])

    def test_an_incompatible_schema_writes_nothing(self) -> None:
        self.write("order.avsc", record(n="long"))
        self.registry.incompatible.add(self.subject)
        self.refuse([{"n": 1}], "--output-schema order.avsc", self.subject, "incompatible")
        self.assertEqual(self.consume(self.topic), [])

    def test_a_registry_that_is_away_is_waited_for(self) -> None:
        self.write_rows("in.jsonl", [{"n": 1}])
        self.registry.is_down = True
        job = self.start(f"run {self.job} --output-format avro")
        self.registry.wait_for_requests(2)
        self.registry.is_down = False
        self.finish(job)
        self.assertEqual(self.values(self.reader()), [{"n": 1}])

    def test_each_row_is_written_once_through_kills(self) -> None:
        rows: list[Json] = [{"n": i, f"f{i // 200}": i} for i in range(2000)]
        self.write_rows("in.jsonl", rows)
        flags = f"{self.job} --output-format avro --output-header n --state state --checkpoint-every 50ms"
        for versions in (2, 4, 6):
            job = self.start(f"run {flags} --rate 300 --batch-size 10")
            self.wait_until(job, lambda: len(self.registry.versions) >= versions)  # noqa: B023
            job.kill()
            job.wait()
        self.run_job(flags)
        self.assertEqual(present(self.values(self.reader(), len(rows))), rows)
        self.assertEqual(
            [each.headers for each in self.consume(self.topic)], [[("n", b"%d" % i)] for i in range(2000)]
        )


ORDER = """
syntax = "proto3";
package shop;
import "common/money.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
message Other { int32 n = 1; }
message Outer {
  map<string, int32> before = 1;
  message Order {
    enum State { NEW = 0; PAID = 1; }
    int32 small = 1; sint64 signed = 2; uint64 large = 3; sfixed32 fixed = 4; float weight = 5; bool gift = 6;
    State state = 7; repeated int32 sizes = 8; repeated common.Money prices = 9;
    map<int32, string> names = 10; google.protobuf.Timestamp at = 11;
    google.protobuf.Duration took = 12; google.protobuf.Int32Value zero = 13;
    google.protobuf.Struct extra = 14; google.type.Date day = 15; string user_id = 16;
    oneof paid_by { string card = 17; string cash = 18; }
  }
}
"""


class ProtobufWritingTest(WritingTest):
    def reader(self, path: str, name: str) -> Any:
        read = ProtobufDeserializer(self.message_class(path, name), BY_TOPIC, self.client)
        return lambda *message: MessageToDict(read(*message), preserving_proto_field_name=True)

    def derived_reader(self, part: str = "value") -> Any:
        self.write(f"{part}.proto", self.latest(f"{self.topic}-{part}"))
        return self.reader(f"{part}.proto", f"tidemark.{self.topic.replace('-', '_')}_{part}")

    def test_aggregates_and_their_keys(self) -> None:
        self.send(CLICKS, f"{WINDOWS} --output-format protobuf --output-key-format protobuf")
        rows = self.values(self.derived_reader())
        self.assertEqual(
            [(row["user"], row["n"], row["spent"]) for row in rows], [("a", "1", 2), ("b", "1", 2.5)]
        )
        self.assertEqual(rows[0]["window_start"], "2023-11-14T22:13:20Z")
        self.assertEqual(self.keys(self.derived_reader("key")), [{"user": "a"}, {"user": "b"}])

    def test_fields_keep_their_numbers_from_job_to_job(self) -> None:
        rows: list[Json] = [
            {"later": None, "user": "", "sizes": [1, 2.5]},
            {"pages": [{"url": "/a"}, {"seen": False}], "later": "x", "user": "b"},
        ]
        for row in rows:
            self.send([row], "--output-format protobuf")
        self.assertEqual(self.values(self.derived_reader()), present(rows))

    def test_what_no_list_holds_is_text(self) -> None:
        self.send([{"mixed": [1, "a"], "nested": [[1]], "holes": [None]}], "--output-format protobuf")
        self.assertEqual(
            self.values(self.derived_reader()), [{"mixed": '[1,"a"]', "nested": "[[1]]", "holes": "[null]"}]
        )

    def read_back(self, flags: str = "") -> Any:
        return present(self.rows_of(f"{backlog(self.topic)} --schema-registry {self.registry.url} {flags}"))

    def test_a_fraction_after_a_whole_number_goes_to_a_spare_field(self) -> None:
        rows: list[Json] = [{"price": 2}, {"price": 2.5}, {"price": 3}]
        self.send(rows, "--output-format protobuf")
        self.assertEqual(
            self.values(self.derived_reader()), [{"price": "2"}, {"price__as_double": 2.5}, {"price": "3"}]
        )
        self.assertEqual(self.read_back(), rows)
        self.assertEqual(self.read_back("--agg 'total=sum(price)' --select total"), [{"total": 7.5}])

    def test_a_stated_type_needs_no_spare_field(self) -> None:
        rows: list[Json] = [{"price": 2}, {"price": 2.5}]
        self.send(rows, "--output-format protobuf --column-type price=real")
        self.assertEqual(self.values(self.derived_reader()), rows)

    def test_no_kind_of_value_after_another_stops_the_run(self) -> None:
        wide = {f"k{i}": i for i in range(100)}
        kinds = [
            True,
            2**63 - 1,
            2.5,
            "a",
            [],
            [1],
            [0.5],
            [{"n": 1}, {"n": "b"}],
            {"n": 1},
            {"n": 1.5},
            wide,
        ]
        # Each field begins with another kind, and then gets them all.
        rows: list[Json] = [
            {f"f{i}": kinds[(i + turn) % len(kinds)] for i in range(len(kinds))} for turn in range(len(kinds))
        ]
        self.send(rows, "--output-format protobuf")
        versions = len(self.registry.versions)
        self.send(rows, "--output-format protobuf")
        self.assertEqual(len(self.registry.versions), versions)
        self.assertEqual(len(self.values(self.derived_reader())), 2 * len(rows))
        for row, read in zip(rows * 2, self.read_back(), strict=True):
            for name, value in row.items():
                self.assertIn(read.get(name, []), (value, json.dumps(value, separators=(",", ":"))))

    def test_bytes_after_text(self) -> None:
        source = self.new_topic()
        self.produce(source, [as_json({}, key=key) for key in (b"a", b"\xff")])
        output = self.job.removeprefix("--input in.jsonl")
        self.run_job(f"{backlog(source)} --select id=_key {output} --output-format protobuf")
        self.assertEqual(self.values(self.derived_reader()), [{"id": "a"}, {"id__as_bytes": "/w=="}])

    def test_names_that_are_alike_stay_apart(self) -> None:
        rows: list[Json] = [{"ID": 1, "_code": 2, "user_id": 3}, {"id": 4, "code": 5}, {"userId": 6}]
        self.send(rows, "--output-format protobuf")
        self.assertEqual(self.read_back(), rows)

    def test_dates_are_written_as_they_were_read(self) -> None:
        self.write(
            "stay.proto",
            'syntax = "proto3"; import "google/type/date.proto"; import "google/type/datetime.proto";'
            "message Stay { google.type.Date day = 1; google.type.DateTime at = 2; }",
        )
        rows: list[Json] = [
            {"day": "2025-01", "at": "2025-01-31T12:00:00.000000123"},
            {"day": "--02-29", "at": "1969-12-31T23:59:58.250Z"},
            {"day": "2025"},
        ]
        self.send(rows, "--output-schema stay.proto")
        self.assertEqual(self.read_back(), rows)

    def test_a_given_schema_with_its_imports(self) -> None:
        self.write("order.proto", ORDER)
        self.write(
            "common/money.proto", 'syntax = "proto3"; package common; message Money { double units = 1; }'
        )
        same: Json = {
            "small": -1,
            "fixed": -2,
            "weight": 0.5,
            "gift": True,
            "state": "PAID",
            "sizes": [0, 300],
        }
        same |= {"prices": [{"units": 1.5}, {}], "names": {"7": "a"}, "zero": 0, "card": ""}
        same |= {"at": "2023-11-14T22:13:20.000000123Z", "extra": {"a": [1, None, {"b": "c"}]}}
        given: Json = {"signed": -3, "large": 2**64 - 1, "took": -1500, "day": "2024-02-29", "userId": "u"}
        flags = "--output-schema order.proto --output-message Order"
        self.send([same | given], flags)
        read: Json = {"signed": "-3", "large": str(2**64 - 1), "took": "-1.500s", "user_id": "u"}
        read["day"] = {"year": 2024, "month": 2, "day": 29}
        self.assertEqual(self.values(self.reader("order.proto", "shop.Outer.Order")), [same | read])
        self.assertEqual(
            [each.subject for each in self.registry.versions], ["common/money.proto", self.subject]
        )

        for row, why in (
            ({"small": 2**31}, "type int32"),
            ({"large": -1}, "type uint64"),
            ({"state": "LOST"}, "shop.Outer.Order.State"),
            ({"card": "a", "cash": "b"}, "oneof"),
            ({"prices": [{"cents": 1}]}, '"prices.cents" is not in the schema'),
            ({"at": "soon"}, "google.protobuf.Timestamp"),
        ):
            with self.subTest(why):
                self.refuse([row], flags, why)
        self.expect_failure(
            2, f"{self.job} --output-schema order.proto", "several messages", "--output-message"
        )
