"""`ReadFromKafka` and `WriteToKafka`, on a real broker and without Java's SDK."""

import json
import os
import random
import signal
import struct
import time
import unittest
import uuid
from collections import Counter, defaultdict
from pathlib import Path

import apache_beam as beam
from apache_beam.io.kafka import ReadFromKafka, WriteToKafka

import confluent_kafka
from confluent_kafka.admin import AdminClient, NewTopic
from support import PATIENCE, Case, gather, pipeline, wait_for
from tidemark import JobError

BROKER = os.environ.get("TIDEMARK_TEST_KAFKA", "")
CONFIG = {"bootstrap.servers": BROKER}
EARLIEST = CONFIG | {"auto.offset.reset": "earliest"}
JAVA = "org.apache.kafka.common.serialization."

# Each pane has only what is new, so one that is lost or sent twice shows in its window's total.
PROGRAM = """
import json, sys
import apache_beam as beam
from apache_beam.io.kafka import ReadFromKafka, WriteToKafka
from apache_beam.transforms import trigger, window
from apache_beam.utils.windowed_value import PaneInfoTiming

broker, clicks, totals = sys.argv[1:]
config = {"bootstrap.servers": broker}

def as_message(pair, within=beam.DoFn.WindowParam, pane=beam.DoFn.PaneInfoParam):
    user, total = pair
    timing = PaneInfoTiming.to_string(pane.timing)
    return user, json.dumps([int(within.start), timing, pane.index, total]).encode()

with beam.Pipeline() as p:
    (
        p
        | ReadFromKafka(config | {"auto.offset.reset": "earliest"}, [clicks], timestamp_policy="CreateTime")
        | beam.MapTuple(lambda user, number: (user, int(number)))
        | beam.WindowInto(
            window.FixedWindows(60),
            trigger.AfterWatermark(early=trigger.AfterCount(3), late=trigger.AfterCount(1)),
            trigger.AccumulationMode.DISCARDING,
            allowed_lateness=86400,
        )
        | beam.CombinePerKey(sum)
        | beam.Map(as_message)
        | WriteToKafka(config, totals)
    )
"""


@unittest.skipUnless(BROKER, "there is no broker")
class Kafka(Case):
    def new_topic(self):
        admin, name = AdminClient(CONFIG), f"beam-{uuid.uuid4().hex}"
        admin.create_topics([NewTopic(name, 1, 1, config={"retention.ms": "-1"})])[name].result(PATIENCE)
        self.addCleanup(lambda: admin.delete_topics([name])[name].result(PATIENCE))
        return name

    def produce(self, topic, messages):
        """Of a key, a value and a time in milliseconds."""
        producer = confluent_kafka.Producer(CONFIG | {"enable.idempotence": True, "max.in.flight": 1})
        for key, value, at in messages:
            producer.produce(topic, value, key, timestamp=at)
        self.assertEqual(producer.flush(PATIENCE), 0)

    def follow(self, topic):
        """Returns a function that gives all that is committed so far."""
        consumer = confluent_kafka.Consumer(CONFIG | {"group.id": topic, "enable.auto.commit": False})
        self.addCleanup(consumer.close)
        consumer.assign([confluent_kafka.TopicPartition(topic, 0, confluent_kafka.OFFSET_BEGINNING)])
        messages = []

        def so_far():
            messages.extend((m.key(), m.value()) for m in consumer.consume(10_000, 0.05) if not m.error())
            return messages

        return so_far

    def running(self, p):
        result = p.run()
        self.addCleanup(result.cancel)
        return lambda: result.wait_until_finish(1) == "RUNNING"

    def test_early_and_late_panes_survive_kills(self):
        draw = random.Random(5)
        start = 1_700_000_040_000
        clicks = [
            (
                f"user-{draw.randrange(4)}",
                draw.randrange(1, 100),
                start + 1000 * (n - 200 * (draw.random() < 0.1)),
            )
            for n in range(1200)
        ]
        source, sink = self.new_topic(), self.new_topic()
        committed = self.follow(sink)
        Path("program.py").write_text(PROGRAM)
        arguments = (
            "program.py",
            BROKER,
            source,
            sink,
            "--tidemark_state=s",
            "--tidemark_checkpoint_every=20ms",
        )

        def send(some):
            self.produce(source, [(user, str(number), at) for user, number, at in some])

        for sent in range(0, 1200, 400):
            before = len(committed())
            send(clicks[sent : sent + 200])
            process = self.start(*arguments)
            wait_for(lambda: len(committed()) > before or process.poll())  # noqa: B023
            send(clicks[sent + 200 : sent + 400])
            process.kill()
            self.finish(process, -signal.SIGKILL)
            print(f"killed after {len(committed())} panes", flush=True)

        expected = Counter()
        for user, number, at in clicks:
            expected[user, at // 60_000 * 60] += number

        def panes():
            by_window = defaultdict(list)
            for user, value in committed():
                window, *pane = json.loads(value)
                by_window[user.decode(), window].append(pane)
            return by_window

        def totals():
            return {window: sum(total for _, _, total in all) for window, all in panes().items()}

        send([("the end", 0, start + 2_000_000)])
        process = self.start(*arguments)
        wait_for(lambda: sum(totals().values()) >= expected.total() or process.poll())
        process.terminate()
        self.finish(process)
        self.assertEqual(totals(), dict(expected))
        for all in panes().values():
            self.assertEqual([index for _, index, _ in all], list(range(len(all))))
        self.assertEqual({pane[0] for all in panes().values() for pane in all}, {"EARLY", "ON_TIME", "LATE"})

    def test_any_bytes_and_nulls_pass_through(self):
        messages = [(b"\0\xff", b"a\nb\x80"), (None, b""), (b"", None)]
        source, sink = self.new_topic(), self.new_topic()
        self.produce(source, [(key, value, 1) for key, value in messages])
        p = pipeline()
        p | ReadFromKafka(EARLIEST, [source]) | WriteToKafka(CONFIG, sink)
        is_running, committed = self.running(p), self.follow(sink)
        wait_for(lambda: len(committed()) == 3 or not is_running())
        self.assertEqual(committed(), messages)

    def test_windows_of_the_time_of_reading_close_on_a_quiet_topic_with_a_side_input(self):
        topic = self.new_topic()
        self.produce(topic, [("é", struct.pack(">q", -7), 1)])
        began = int(time.time())
        p = pipeline(tidemark_watermark_delay=0.5)
        names = beam.pvalue.AsDict(p | beam.Create([("é", "acute")]))
        pairs = p | ReadFromKafka(EARLIEST, [topic], JAVA + "StringDeserializer", JAVA + "LongDeserializer")
        named = pairs | beam.MapTuple(lambda key, value, names=None: (names[key], value), names)
        groups = named | beam.WindowInto(beam.window.FixedWindows(1)) | beam.GroupByKey()
        seen = gather(groups | beam.Map(lambda group, at=beam.DoFn.TimestampParam: (group, at >= began)))
        is_running = self.running(p)
        wait_for(lambda: seen or not is_running())
        self.assertEqual(seen, [(("acute", [-7]), True)])

    def test_a_batch_is_written_with_serializers(self):
        topic = self.new_topic()
        with pipeline() as p:
            write = WriteToKafka(CONFIG, topic, JAVA + "StringSerializer", JAVA + "IntegerSerializer")
            p | beam.Create([("é", 1)]) | write
        committed = self.follow(topic)
        wait_for(committed)
        self.assertEqual(committed(), [("é".encode(), b"\0\0\0\1")])

    def test_what_only_java_does_is_refused(self):
        for name, value in (("max_num_records", 1), ("with_metadata", True), ("key_deserializer", "my.Own")):
            with self.subTest(name), self.assertRaisesRegex(JobError, f"^Clicks: .*({name}|{value})"):
                pipeline() | "Clicks" >> ReadFromKafka(CONFIG, ["clicks"], **{name: value})
