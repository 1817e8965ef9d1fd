"""Whether a job gives the same results when its input is split by some columns, and each part is run alone.

That is so if every step that brings records together has those columns in its key, just as the input had
them, and nothing depends on the order or the count of all records. Options are allowed by name, so that a new
one is refused until somebody has thought about it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import JobError
from ._parts import Document, leaves_of, listed

ALLOWED = {
    "sources": {"time", "time-format", "timezone", "time-range", "on-bad"},
    "steps": {"from", "explode", "lookup", "derive", "where", "dedupe", "dedupe-within", "key", "window"}
    | {"window-offset", "timestamp", "agg", "empty-windows", "having", "select"},
    "run": {"threads", "batch-size", "memory", "status-every"},
}

REASONS = {
    "join": "a job on Spark has one input; join the frames with Spark first",
    "top": "it ranks keys against each other; remove it, and rank the results with Spark",
    "watermark-delay": "a watermark follows the order of all keys' records; remove it, as a frame is a batch",
    "state": "Spark runs a failed task again by itself; remove it",
}


def refusal(place: str, reason: str) -> JobError:
    return JobError(f"{place}: the job cannot be split by key for Spark: {reason}")


def check_keys(place: str, keys: Mapping[str, Any], allowed: set[str]) -> None:
    for key in keys:
        if key not in allowed:
            reason = REASONS.get(key, "a task would see only its own part; remove it")
            raise refusal(f"{place}.{key.replace('-', '_')}", reason)


def assignments(node: Any) -> list[tuple[str, str]]:
    """The name and the expression of each field. It may take a comparison for a name, which errs safely."""
    pairs: list[tuple[str, str]] = []
    for item in listed(node):
        if isinstance(item, Mapping):
            pairs += item.items()
        else:
            name, has_name, expression = item.partition("=")
            pairs.append((name, expression if has_name else name))
    return [(name.strip().strip('"'), expression.strip().strip('"')) for name, expression in pairs]


def kept_by_lookup(columns: set[str], lookup: Mapping[str, Any]) -> set[str]:
    """The table's columns replace fields, and only reading it would tell their names."""
    if prefix := lookup.get("prefix"):
        return {column for column in columns if not column.startswith(prefix)}
    matched = columns & set(listed(lookup.get("on")))
    if "add" in lookup:
        return matched | (columns - set(listed(lookup["add"])))
    if "columns" in lookup:
        return matched | (columns - {name.strip() for name in lookup["columns"].split(",")})
    return matched


def partition_columns(document: Document, columns: Sequence[str]) -> list[str]:
    """Empty if any split will do. Raises a `JobError` that names what rules out all."""
    sources, steps = document.sections["sources"], document.sections["steps"]
    for name, keys in steps.items():
        check_keys(f"steps.{name}", keys, ALLOWED["steps"])
        if "_line" not in columns and any(re.search(r"\b_line\b", str(leaf)) for leaf in leaves_of(keys)):
            raise refusal(f"steps.{name}", "each task would count _line anew; number the rows with Spark")
    for number, (name, keys) in enumerate(sources.items()):
        if number > 0:
            raise refusal(
                f"sources.{name}", "a job on Spark has one input; unite the frames with Spark first"
            )
        check_keys(f"sources.{name}", keys, ALLOWED["sources"])
    check_keys("run", document.sections["run"], ALLOWED["run"])

    # The columns that each part gives as the input had them. A step comes after those that it reads.
    intact = {name: set(columns) for name in sources}
    shared: set[str] | None = None
    for name, keys in steps.items():
        inputs = [intact.get(earlier, set()) for earlier in listed(keys.get("from"))]
        kept = set() if name in document.functions or not inputs else set.intersection(*inputs)
        for lookup in listed(keys.get("lookup")):
            if "from" in lookup:
                raise refusal(f"steps.{name}.lookup", "its table changes in time; give it a file or a frame")
            kept = kept_by_lookup(kept, lookup)
        kept -= {field for key in ("explode", "derive") for field, _ in assignments(keys.get(key))}

        if "dedupe" in keys:
            shared = shared_key(f"steps.{name}.dedupe", {keys["dedupe"]}, kept, shared)
        if "agg" in keys or keys.get("window", "").startswith("session"):
            shared = shared_key(f"steps.{name}.key", set(listed(keys.get("key"))), kept, shared)
        if "agg" in keys:
            kept &= set(listed(keys.get("key")))
        if chosen := assignments(keys.get("select")):
            changed = {field for field, expression in chosen if field != expression}
            kept = (kept if ("*", "*") in chosen else kept & {field for field, _ in chosen}) - changed
        intact[name] = kept
    return sorted(shared or ())


def shared_key(place: str, key: set[str], intact: set[str], earlier: set[str] | None) -> set[str]:
    if not key:
        raise refusal(place, "without a key it needs all the records; add key_by(), or run it without Spark")
    if not key & intact:
        raise refusal(
            place,
            f"{', '.join(sorted(key))} may not be a column of the frame as it was; compute the key with "
            "Spark, call functions after agg(), and give a lookup a prefix",
        )
    if earlier is not None and not key & intact & earlier:
        raise refusal(place, "it shares no field with the key of an earlier step; run the steps as two jobs")
    return key & intact if earlier is None else key & intact & earlier
