"""Runs the program in a directory of its own, on topics of the real broker that Confluent's client fills."""

import base64
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import confluent_kafka
from confluent_kafka.admin import AdminClient, NewTopic
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2
from lines import records_in
from processes import PATIENCE
from registry import Json, Registry

PROGRAM = os.environ["TIDEMARK_PROGRAM"]
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA", "")

Outcome = subprocess.CompletedProcess[str]


@dataclass
class Message:
    value: bytes | None
    key: bytes | None = None
    headers: list[tuple[str, bytes | None]] = field(default_factory=list)
    timestamp: int = 0
    """In milliseconds. Zero is now."""
    partition: int = 0


def serialized(
    topic: str, serializer: Any, value: Any, key_serializer: Any = None, key: Any = None
) -> Message:
    """A message as a producer makes it, with any headers that its serializers add."""
    message = Message(None, key)
    if key_serializer:
        message.key = key_serializer(key, SerializationContext(topic, MessageField.KEY, message.headers))
    message.value = serializer(value, SerializationContext(topic, MessageField.VALUE, message.headers))
    return message


# A client that has no cluster cannot ask the registry which subject a topic is associated with.
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


@unittest.skipUnless(BROKER, "TIDEMARK_TEST_KAFKA names no broker")
class ConfluentTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.registry = Registry()
        self.registry.serialize = self._serialize
        self.addCleanup(self.registry.close)
        os.environ["no_proxy"] = "127.0.0.1"
        self.client = SchemaRegistryClient({"url": self.registry.url})
        self.admin = AdminClient({"bootstrap.servers": BROKER})

    def write(self, name: str, text: str) -> None:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def new_topic(self, partitions: int = 1, config: dict[str, str] | None = None) -> str:
        name = f"confluent-{uuid.uuid4().hex}"
        topic = NewTopic(name, partitions, 1, config={"retention.ms": "-1"} | (config or {}))
        self.admin.create_topics([topic])[name].result(PATIENCE)
        self.addCleanup(lambda: self.admin.delete_topics([name])[name].result(PATIENCE))
        return name

    def produce(self, topic: str, messages: Iterable[Message]) -> None:
        errors: list[Any] = []
        # With one request at a time, a retry at a topic that is still being made reorders nothing.
        producer = confluent_kafka.Producer(
            {"bootstrap.servers": BROKER, "enable.idempotence": True, "max.in.flight": 1}
        )
        for each in messages:
            producer.produce(topic, **vars(each), on_delivery=lambda error, _: errors.append(error))
        self.assertEqual(producer.flush(PATIENCE), 0)
        self.assertEqual([error for error in errors if error], [])

    def consume(self, topic: str, partitions: int = 1) -> list[Message]:
        """All that is committed, a partition at a time."""
        consumer = confluent_kafka.Consumer(
            {"bootstrap.servers": BROKER, "group.id": topic, "enable.auto.commit": False}
            | {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        )
        self.addCleanup(consumer.close)
        start = confluent_kafka.OFFSET_BEGINNING
        consumer.assign([confluent_kafka.TopicPartition(topic, each, start) for each in range(partitions)])
        messages = []
        unfinished = set(range(partitions))
        while unfinished:
            got = consumer.poll(PATIENCE)
            self.assertIsNotNone(got)
            if got.error():
                self.assertEqual(got.error().name(), "_PARTITION_EOF")
                unfinished.discard(got.partition())
            else:
                headers = got.headers() or []
                messages.append(Message(got.value(), got.key(), headers, got.timestamp()[1], got.partition()))
        return sorted(messages, key=lambda message: message.partition)

    def compile(self, path: str) -> Any:
        """Has protoc write the descriptor set `PATH.desc`, and returns it."""
        google = Path(date_pb2.__file__).parents[2]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{google}", "--include_imports"]
        subprocess.run([*protoc, f"-o{path}.desc", path], cwd=self.directory, check=True)
        return descriptor_pb2.FileDescriptorSet.FromString((self.directory / f"{path}.desc").read_bytes())

    def message_class(self, path: str, name: str) -> Any:
        pool = descriptor_pool.DescriptorPool()
        for file in self.compile(path).file:
            pool.Add(file)
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))

    def _serialize(self, entry: Json, path: str = "registered.proto") -> str:
        if " " not in entry["schema"]:
            return str(entry["schema"])
        for reference in entry["references"]:
            referred = self.registry.versions_of(reference["subject"])[reference["version"] - 1]
            self._serialize(referred.schema, reference["name"])
        self.write(path, entry["schema"])
        return base64.b64encode(self.compile(path).file[-1].SerializeToString()).decode()

    def start(self, arguments: str) -> subprocess.Popen[str]:
        """No shell is involved, and nothing is inherited that could name credentials or a proxy."""
        process = subprocess.Popen(
            [PROGRAM, *shlex.split(arguments)],
            cwd=self.directory,
            env={"PATH": os.defpath, "XDG_STATE_HOME": str(self.directory / "home")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> Outcome:
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        return Outcome(process.args, status, out, err)

    def run_job(self, flags: str, status: int = 0) -> Outcome:
        return self.finish(self.start(f"run {flags}"), status)

    def rows_of(self, flags: str) -> list[Json]:
        return records_in(self.run_job(flags).stdout)

    def expect_failure(self, status: int, flags: str, *parts: str) -> None:
        error = self.run_job(flags, status).stderr
        for part in parts:
            self.assertIn(part, error)


def address(topic: str) -> str:
    return f"kafka://{BROKER}/{topic}"


def backlog(topic: str) -> str:
    """The flags that read what a topic has, and then end."""
    return f"--input {address(topic)} --start earliest --stop latest"
