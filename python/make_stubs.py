"""Writes tidemark/_options.pyi from docs/job.schema.json, so that editors and mypy know every argument."""

from __future__ import annotations

import json
import keyword
import re
import textwrap
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
STUBS = HERE / "tidemark/_options.pyi"

HEAD = '''"""The keys of a job file, as keyword arguments. python/make_stubs.py writes this file."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta, tzinfo
from os import PathLike
from typing import TypeAlias, TypedDict

Value: TypeAlias = str | float | timedelta | date | tzinfo | PathLike[str]
Values: TypeAlias = Value | Sequence[Value | None]
NamedValues: TypeAlias = Value | Mapping[str, Value] | Sequence[Value | Mapping[str, Value]]
'''

TYPES = {"switch": "bool", "value": "Value", "values": "Values", "named-values": "NamedValues"}

# These are a method's first argument, or the stream that it is called on.
GIVEN_OTHERWISE = {"input", "output", "left", "right", "join", "lookup"}

# Several things in one value, which Python may give as a list.
JOINED = {"columns", "time-range"}


def fields_of(part: dict[str, Any]) -> str:
    lines = []
    for key, schema in part["properties"].items():
        if key in GIVEN_OTHERWISE or keyword.iskeyword(key):
            continue
        kind = "values" if key in JOINED else schema["allOf"][0]["$ref"].rpartition("/")[2]
        help_text = re.sub(
            r"`--([a-z0-9-]+)", lambda flag: "`" + flag[1].replace("-", "_"), schema["description"]
        )
        text = textwrap.fill(f'"""{help_text}"""', 110, initial_indent="    ", subsequent_indent="    ")
        lines += [f"    {key.replace('-', '_')}: {TYPES[kind]} | None", text.replace("\\", "\\\\")]
    return "\n".join(lines)


def stubs() -> str:
    schema = json.loads((HERE.parent / "docs/job.schema.json").read_text())
    parts = {kind: schema["definitions"][kind] for kind in ("source", "step", "join", "lookup", "sink")}
    parts["run"] = schema["properties"]["run"]
    classes = (
        f"\nclass {kind.capitalize()}Options(TypedDict, total=False):\n{fields_of(part)}\n"
        for kind, part in parts.items()
    )
    return HEAD + "".join(classes)


if __name__ == "__main__":
    STUBS.write_text(stubs())
