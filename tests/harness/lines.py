"""Writes and reads JSON Lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def json_lines(records: Iterable[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def records_in(text: str) -> list[Record]:
    """Of the whole lines, since a job may be in the middle of the last."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def append_records(path: Path, records: Iterable[Record]) -> None:
    with path.open("a") as file:
        file.write(json_lines(records))


def records_so_far(path: Path) -> list[Record]:
    return records_in(path.read_text()) if path.exists() else []
