"""`ReadFromKafka` and `WriteToKafka`, which are Java's in Beam, as Tidemark's own source and sink."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.coders import RowCoder
from apache_beam.io.kafka import ReadFromKafka, WriteToKafka
from apache_beam.portability.api import external_transforms_pb2

from .._errors import JobError
from .._native import beam as engine
from ._portable import KAFKA_READ_URN, KAFKA_WRITE_URN, UnsupportedError


class Serde(NamedTuple):
    type: type
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]


def number(kind: type, layout: str) -> Serde:
    return Serde(kind, lambda data: struct.unpack(layout, data)[0], lambda value: struct.pack(layout, value))


def checked_bytes(value: Any) -> bytes:
    if not isinstance(value, bytes | bytearray):
        raise TypeError(f"a ByteArraySerializer takes bytes, not {type(value).__name__}; encode it first")
    return bytes(value)


# By the start of their names in Java.
SERDES = {
    "ByteArray": Serde(bytes, bytes, checked_bytes),
    "String": Serde(str, lambda data: data.decode(errors="replace"), lambda text: str.encode(text)),
    "Integer": number(int, ">i"),
    "Long": number(int, ">q"),
    "Double": number(float, ">d"),
}

# Properties that only Java's client has, or that are the engine's to set.
NOT_PASSED_ON = {
    "auto.commit.interval.ms",
    "auto.offset.reset",
    "bootstrap.servers",
    "buffer.memory",
    "default.api.timeout.ms",
    "enable.auto.commit",
    "group.id",
    "isolation.level",
    "key.deserializer",
    "key.serializer",
    "max.block.ms",
    "max.poll.records",
    "value.deserializer",
    "value.serializer",
}


class Reading(NamedTuple):
    brokers: str
    properties: dict[str, str]
    topics: list[str]
    group: str
    position: str | int
    has_kafka_times: bool

    @property
    def start(self) -> engine.KafkaOffset | int:
        return engine.KafkaOffset[self.position] if isinstance(self.position, str) else self.position


class Writing(NamedTuple):
    brokers: str
    properties: dict[str, str]
    topic: str


def serde_of(name: str, role: str, label: str) -> Serde:
    short = name.removeprefix("org.apache.kafka.common.serialization.").removesuffix(role)
    if short not in SERDES:
        raise UnsupportedError(label, f"the Java class {name}", f"use the ByteArray{role}, and a Map")
    return SERDES[short]


def connection_of(config: dict[str, str], label: str) -> tuple[str, dict[str, str]]:
    if not config.get("bootstrap.servers"):
        raise JobError(f"{label}: its config names no broker; add bootstrap.servers")
    if "sasl.jaas.config" in config:
        raise UnsupportedError(label, "Java's sasl.jaas.config", "give sasl.username and sasl.password")
    return config["bootstrap.servers"], {name: config[name] for name in config.keys() - NOT_PASSED_ON}


def converted(pair: tuple[Any, Any], of_key: Callable[[Any], Any], of_value: Callable[[Any], Any]) -> Any:
    key, value = pair
    return None if key is None else of_key(key), None if value is None else of_value(value)


class Primitive(beam.PTransform):  # type: ignore[misc]
    def __init__(self, urn: str, settings: Reading | Writing) -> None:
        super().__init__()
        self._urn, self._settings = urn, settings

    def expand(self, given: Any) -> Any:
        if self._urn == KAFKA_WRITE_URN:
            return beam.pvalue.PDone(given.pipeline)
        return beam.PCollection(given.pipeline, tuple[Any, Any], is_bounded=False)

    def get_windowing(self, inputs: Any) -> Any:
        return beam.Windowing(beam.window.GlobalWindows())

    def to_runner_api_parameter(self, context: Any) -> tuple[str, bytes]:
        return self._urn, json.dumps(self._settings).encode()


class Read(beam.PTransform):  # type: ignore[misc]
    def __init__(self, given: Any, label: str) -> None:
        super().__init__()
        for name in ("max_num_records", "max_read_time"):
            if getattr(given, name) is not None:
                raise UnsupportedError(label, name, "use wait_until_finish(duration), and then cancel()")
        if given.consumer_factory_fn_class:
            raise UnsupportedError(
                label, "a consumer factory", "give librdkafka's properties in consumer_config"
            )
        self._key = serde_of(given.key_deserializer, "Deserializer", label)
        self._value = serde_of(given.value_deserializer, "Deserializer", label)

        config = given.consumer_config
        commits = given.commit_offset_in_finalize or config.get("enable.auto.commit", "").lower() == "true"
        group = config.get("group.id", "") if commits else ""
        position = "committed" if group else config.get("auto.offset.reset", "latest")
        if position not in engine.KafkaOffset.__members__:
            raise UnsupportedError(label, f"auto.offset.reset={position}", "give earliest or latest")
        self._reading = Reading(
            *connection_of(config, label),
            list(given.topics),
            group,
            position if given.start_read_time is None else int(given.start_read_time),
            given.timestamp_policy != ReadFromKafka.processing_time_policy,
        )

    def expand(self, begin: Any) -> Any:
        messages = begin | "Read" >> Primitive(KAFKA_READ_URN, self._reading)
        decode = beam.Map(converted, self._key.decode, self._value.decode)
        key, value = self._key.type | None, self._value.type | None
        return messages | "Deserialize" >> decode.with_output_types(beam.typehints.KV[key, value])


class Write(beam.PTransform):  # type: ignore[misc]
    def __init__(self, given: Any, label: str) -> None:
        super().__init__()
        self._key = serde_of(given.key_serializer, "Serializer", label)
        self._value = serde_of(given.value_serializer, "Serializer", label)
        self._writing = Writing(*connection_of(given.producer_config, label), given.topic)

    def expand(self, pairs: Any) -> Any:
        messages = pairs | "Serialize" >> beam.Map(converted, self._key.encode, self._value.encode)
        return messages | "Write" >> Primitive(KAFKA_WRITE_URN, self._writing)


def in_place_of(external: Any, label: str) -> Read | Write:
    """For a transform that Beam would expand in another language."""
    kinds: dict[str, type[Read | Write]] = {ReadFromKafka.URN_WITHOUT_METADATA: Read, WriteToKafka.URN: Write}
    if external._urn == ReadFromKafka.URN_WITH_METADATA:
        raise UnsupportedError(label, "with_metadata", "leave it out, to read pairs of a key and a value")
    if external._urn == WriteToKafka.URN_WITH_HEADERS:
        raise UnsupportedError(label, "with_headers", "leave it out, to write pairs of a key and a value")
    if external._urn not in kinds:
        what = f"{type(external).__name__}, which is written in another language ({external._urn})"
        raise UnsupportedError(label, what, "use a transform that is written in Python")
    payload = external_transforms_pb2.ExternalConfigurationPayload.FromString(external._payload)
    return kinds[external._urn](RowCoder(payload.schema).decode(payload.payload), label)
