"""Headers that Confluent's producer wrote, and that its consumer reads."""

import json

from live import LiveTest, as_json
from registry import Json
from support import Message, address, backlog

HEADERS: list[tuple[str, bytes | None]] = [
    ("trace-id", b"0af7"),
    ("hop", b"a"),
    ("app.version", b"1.2"),
    ("hop", b"b"),
    ("nothing", None),
    ("empty", b""),
    ("raw", b"\xff\x00"),
]
BY_NAME = {
    "trace-id": "0af7",
    "hop": "b",
    "app.version": "1.2",
    "nothing": None,
    "empty": "",
    "raw": {"base64": "/wA="},
}
IN_ORDER = [{"name": name, "value": "a" if value == b"a" else BY_NAME[name]} for name, value in HEADERS]
COUNT = "--time t --watermark-delay 0s --window fixed:10s --agg 'count()'"


class HeadersTest(LiveTest):
    def topic_with_drops(self) -> str:
        topic = self.new_topic()
        on_time = [as_json({"t": 1_700_000_100 + i}) for i in range(3)]
        late = as_json({"t": 1_700_000_000}, key=b"k", headers=HEADERS)
        self.produce(topic, [*on_time, late, Message(b"{", headers=HEADERS[:1]), Message(b"}")])
        return topic

    def test_are_fields(self) -> None:
        topic = self.new_topic()
        self.produce(topic, [as_json({"n": 1}, headers=HEADERS), as_json({"n": 2})])
        names = {"trace": '"_headers.trace-id"', "version": "_headers.app.version", "hop": "_headers.hop"}
        names |= {"absent": "_headers.absent", "all": "_headers", "list": "_header_list"}
        selects = " ".join(f"--select '{name}={field}'" for name, field in names.items())
        first = {
            "trace": "0af7",
            "version": "1.2",
            "hop": "b",
            "absent": None,
            "all": BY_NAME,
            "list": IN_ORDER,
        }
        expected = [first, dict.fromkeys(first)]
        self.assertEqual(self.rows_of(f"{backlog(topic)} {selects}"), expected)

        self.assertEqual(self.rows_of(f"{backlog(topic)} --record tape"), [{"n": 1}, {"n": 2}])
        self.assertEqual(self.rows_of(f"--input tape {selects}"), expected)

    def test_both_clients_read_the_same(self) -> None:
        topic = self.new_topic()
        count = 12_000
        self.produce(topic, (as_json({"n": i}, headers=HEADERS[: i % 8]) for i in range(count)))
        job = f"{backlog(topic)} --select n --select _header_list"
        expected = [{"n": i, "_header_list": IN_ORDER[: i % 8] or None} for i in range(count)]
        self.assertTrue(self.rows_of(job) == expected)
        self.assertTrue(self.rows_of(f"{job} --kafka-option client.rack=west") == expected)

    def test_each_item_of_a_list_has_them(self) -> None:
        topic = self.new_topic()
        self.produce(topic, [as_json({"items": [{"n": 1}, {"n": 2}]}, headers=HEADERS)])
        rows = self.rows_of(f"{backlog(topic)} --unnest items --select n --select hop=_headers.hop")
        self.assertEqual(rows, [{"n": 1, "hop": "b"}, {"n": 2, "hop": "b"}])

    def test_are_null_in_a_file(self) -> None:
        self.write_rows("in.jsonl", [{"n": 1}])
        self.assertEqual(self.rows_of("--input in.jsonl --select hop=_headers.hop"), [{"hop": None}])

    def test_are_written_from_columns(self) -> None:
        topic = self.new_topic()
        rows: list[Json] = [{"n": 1, "type": "click", "meta": {"a": "x", "b": None}}, {"n": 2, "type": None}]
        self.write_rows("in.jsonl", rows)
        headers = "--output-header type --output-header ce-id=n --output-header *=meta"
        self.run_job(f"--input in.jsonl --output {address(topic)} {headers}")
        messages = self.consume(topic)
        self.assertEqual([json.loads(message.value or b"") for message in messages], rows)
        self.assertEqual(
            [message.headers for message in messages],
            [[("type", b"click"), ("ce-id", b"1"), ("a", b"x"), ("b", None)], [("ce-id", b"2")]],
        )

    def test_are_passed_on(self) -> None:
        source = self.new_topic()
        self.produce(source, [as_json({"n": 1}, headers=HEADERS), as_json({"n": 2})])
        for flags, expected in (
            ("--output-header _header_list --state state", HEADERS),
            ("--output-header _headers.hop --select n --select _headers.hop", [("hop", b"b")]),
        ):
            with self.subTest(flags):
                topic = self.new_topic()
                self.run_job(f"{backlog(source)} --output {address(topic)} {flags}")
                got = [(message.value, message.headers) for message in self.committed(topic, 2)]
                self.assertEqual(got, [(b'{"n":1}', expected), (b'{"n":2}', [])])

    def test_a_wrong_column_is_refused(self) -> None:
        self.write_rows("in.jsonl", [{"type": "click"}])
        job = f"--input in.jsonl --select type --output {address(self.new_topic())}"
        self.expect_failure(2, f"{job} --output-header typo", 'no column "typo"', '"type"')
        self.expect_failure(1, f"{job} --output-header *=type", "holds no headers", "NAME=type")
        self.expect_failure(2, "--input in.jsonl --output-header type", "are for topics")

    def test_late_and_bad_files_keep_them(self) -> None:
        self.run_job(
            f"{backlog(self.topic_with_drops())} {COUNT} --late-output late.jsonl --bad-output bad.jsonl"
        )
        (late,) = self.rows_in("late.jsonl")
        self.assertEqual((late["_headers"], late["_header_list"]), (BY_NAME, IN_ORDER))
        self.assertEqual(
            [bad.get("_headers") for bad in self.rows_in("bad.jsonl")], [{"trace-id": "0af7"}, None]
        )
        again = self.rows_of("--input late.jsonl --select v=_headers.app.version --select hop=_headers.hop")
        self.assertEqual(again, [{"v": "1.2", "hop": "b"}])

    def test_late_and_bad_topics_keep_them(self) -> None:
        late, bad = self.new_topic(), self.new_topic()
        outputs = f"--late-output {address(late)} --bad-output {address(bad)}"
        self.run_job(f"{backlog(self.topic_with_drops())} {COUNT} {outputs}")
        (message,) = self.consume(late)
        self.assertEqual((message.key, message.headers), (b"k", HEADERS))
        self.assertNotIn(b"_headers", message.value or b"")
        self.assertEqual([message.headers for message in self.consume(bad)], [HEADERS[:1], []])

    def test_a_live_job_keeps_them_by_itself(self) -> None:
        job = self.start(f"run --input {address(self.topic_with_drops())} {COUNT} --state state")
        self.wait_for_notice(job, "keeping late records")
        self.wait_for_notice(job, "keeping bad records")
        self.stop(job)
        for kind, expected in (("late", BY_NAME), ("bad", {"trace-id": "0af7"})):
            (path,) = self.directory.glob(f"state/dropped/{kind}/*.jsonl")
            self.assertEqual(self.rows_in(str(path))[0]["_headers"], expected)
