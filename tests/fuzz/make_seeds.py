"""Writes seeds/, with the formats that the fuzzer would not find by itself. It needs pyarrow."""

import bz2
import gzip
import lzma
import struct
import zipfile
import zlib
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

SEEDS = Path(__file__).with_name("seeds")
NOON = datetime(2025, 1, 31, 12)


def write_compressed_files() -> None:
    lines = b"one\ntwo\n"
    for name, packed in {
        "bzip2": bz2.compress(lines),
        "gzip": gzip.compress(lines, mtime=0),
        "lz4": pa.compress(lines, "lz4", asbytes=True),
        "xz": lzma.compress(lines, preset=0),
        "zstandard": pa.compress(lines, "zstd", asbytes=True),
    }.items():
        (SEEDS / f"{name}.packed").write_bytes(packed * 2)


def write_archive() -> None:
    with zipfile.ZipFile(SEEDS / "members.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("day=1/a.csv"), "a,b\n1,2\n")
        archive.writestr(zipfile.ZipInfo("_SUCCESS"), "")
        archive.writestr(zipfile.ZipInfo("b.jsonl"), '{"a":1}\n', zipfile.ZIP_DEFLATED)


def write_parquet(name: str, columns: dict[str, Any], **options: Any) -> None:
    plain = {"compression": "none", "write_statistics": False, "store_schema": False}
    pq.write_table(pa.table(columns), SEEDS / f"{name}.parquet", **plain | options)


def write_parquet_files() -> None:
    texts = {"text": ["é", None, "é", "longer than a view holds"], "bytes": [b"\xff", b"", None, b"x"]}
    write_parquet("dictionaries", texts, row_group_size=3)
    write_parquet("texts", texts, use_dictionary=False, data_page_version="2.0")
    numbers = {
        "whole": pa.array([2**64 - 1, None], pa.uint64()),
        "real": pa.array([0.1, float("nan")], pa.float32()),
        "decimal": pa.array([Decimal("-1.25"), None], pa.decimal128(30, 2)),
        "flag": [True, None],
    }
    write_parquet("numbers", numbers, use_dictionary=False)
    times = {
        "instant": pa.array([NOON], pa.timestamp("ns", "UTC")),
        "local": [NOON],
        "date": [date(2025, 1, 31)],
        "time": [time(12)],
        "duration": [timedelta(seconds=1)],
    }
    write_parquet("times", times, use_dictionary=False, store_schema=True)
    write_parquet("spark_times", {"time": [NOON]}, use_deprecated_int96_timestamps=True)
    nested = {
        "struct": [{"a": 1, "list": [{"b": "x"}, None]}, None],
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int32())),
    }
    write_parquet("nested", nested, use_dictionary=False)


def write_spool() -> None:
    pieces = (struct.pack("<QI", len(piece), zlib.crc32(piece)) + piece for piece in (b"wait", b"ing"))
    (SEEDS / "pieces.spool").write_bytes(b"".join(pieces))


def write_flink_frames() -> None:
    records = {
        1000: b'{"k":"a","v":1}',
        9000: b'{"k":2,"v":[2.5,{"b":null}]}',
        2000: b'{"k":"a","v":"late"}',
        9500: b'{"k":2.0,"v":123456789012345678901234567890}',
    }
    key, headers = b"key", b"\2h\2x"
    frames = (
        struct.pack("<qqiiI", offset, stamp, len(key), len(payload), len(headers)) + key + payload + headers
        for offset, (stamp, payload) in enumerate(records.items())
    )
    (SEEDS / "messages.frames").write_bytes(b"".join(frames))


if __name__ == "__main__":
    SEEDS.mkdir(exist_ok=True)
    write_compressed_files()
    write_archive()
    write_parquet_files()
    write_spool()
    write_flink_frames()
