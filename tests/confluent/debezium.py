"""Makes what Debezium and Kafka Connect write, and reads the tables that a job keeps."""

import base64
import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from processes import wait_for
from registry import Json
from support import Message

START = 1_750_000_000_000
UNAVAILABLE = "__debezium_unavailable_value"


def event(op: str, at: int, after: Json | None = None, before: Json | None = None) -> Json:
    """As from PostgreSQL, `at` seconds after the start. The connector is an hour behind."""
    source = {"connector": "postgresql", "ts_ms": START + 1000 * at, "table": "users", "lsn": 5000 + at}
    ts_ms = START + 1000 * at + 3_600_000
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": ts_ms}


def user(number: int, country: str) -> Json:
    return {"id": number, "country": country}


def message(key: Any, value: Any, partition: int = 0, timestamp: int = 0) -> Message:
    def encoded(part: Any) -> bytes | None:
        return part if part is None or isinstance(part, bytes) else json.dumps(part).encode()

    return Message(encoded(value), encoded(key), partition=partition, timestamp=timestamp)


def unscaled(number: int) -> bytes:
    """As Java's `BigInteger.toByteArray`."""
    return number.to_bytes((number if number >= 0 else ~number).bit_length() // 8 + 1, signed=True)


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def struct(**fields: Json | str) -> Json:
    """A schema of Kafka Connect's. A field is its type, or its schema."""
    schemas = {name: {"type": each} if isinstance(each, str) else each for name, each in fields.items()}
    return {"type": "struct", "fields": [each | {"field": name} for name, each in schemas.items()]}


def logical(kind: str, name: str, **parameters: str) -> Json:
    return {"type": kind, "name": name, "version": 1} | ({"parameters": parameters} if parameters else {})


def enveloped(row: Json, change: Json) -> Json:
    """A change to a table whose rows have the schema `row`."""
    source = struct(connector="string", ts_ms="int64", table="string", lsn="int64")
    return {
        "schema": struct(before=row, after=row, source=source, op="string", ts_ms="int64"),
        "payload": change,
    }


def query(database: Path, sql: str) -> list[tuple[Any, ...]] | None:
    """Nothing until the job has made the table."""
    try:
        with closing(sqlite3.connect(f"file:{database}?mode=rw", uri=True)) as connection:
            return connection.execute(sql).fetchall()
    except sqlite3.OperationalError:
        return None


def wait_until_equal(look: Callable[[], Any], wanted: Any) -> None:
    wait_for(lambda: look() == wanted, lambda: f"waited for {wanted}, and saw {look()}")
