"""Keyword arguments as the keys of a job file. The engine declares them, checks them and has their help."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta, tzinfo
from typing import Any, NamedTuple, TypeVar

from . import _native
from ._errors import JobError

F = TypeVar("F", bound=Callable[..., object])


class Option(NamedTuple):
    key: str
    placeholder: str
    help: str
    is_repeatable: bool
    is_secret: bool


# By the kind of part, and then by the argument's name.
OPTIONS = {
    kind: {key.replace("-", "_"): Option(key, *rest) for key, *rest in declared}  # type: ignore[arg-type]
    for kind, declared in _native.options().items()
}

SECRETS = {option.key for options in OPTIONS.values() for option in options.values() if option.is_secret}

# Where each kind of part is in a job file.
PLACES = {
    "source": ("sources", "x"),
    "step": ("steps", "x"),
    "join": ("steps", "x", "join"),
    "lookup": ("steps", "x", "lookup"),
    "sink": ("sinks", "x"),
    "run": ("run",),
}

# The options that take several things in one value, by their placeholder.
SEPARATORS = {"NAMES": ",", "FROM..TO": ".."}

UNITS = {
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
}


def duration_text(duration: timedelta) -> str:
    for name, unit in UNITS.items():
        if not duration % unit:
            return f"{duration // unit}{name}"
    whole, finer = divmod(abs(duration) // timedelta(microseconds=1), 1000)
    return f"{'-' if duration < timedelta() else ''}{whole}{f'.{finer:03}' if finer else ''}ms"


def text_of(value: object, argument: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Number | tzinfo):
        return str(value)
    advice = "; for a function, use map, flat_map, filter or map_batches" if callable(value) else ""
    raise TypeError(
        f"{argument} cannot be of the type {type(value).__name__}; give text, a number or a timedelta{advice}"
    )


def expression_of(value: object) -> object:
    """A date or a path as a constant. As plain text, `2024-05-01` would be a subtraction."""
    if not isinstance(value, date | os.PathLike):
        return value
    quoted = "'{}'".format(text_of(value, "").replace("'", "''"))
    return f"time({quoted})" if isinstance(value, datetime) else quoted


def node_of(value: object, argument: str) -> Any:
    """Text, or lists and mappings of it."""
    if isinstance(value, Mapping):
        return {str(name): node_of(inner, argument) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [node_of(item, argument) for item in value]
    return text_of(value, argument)


def value_of(option: Option, value: object, argument: str) -> Any:
    separator = SEPARATORS.get(option.placeholder)
    if separator and isinstance(value, list | tuple):
        return separator.join("" if part is None else text_of(part, argument) for part in value)
    return node_of(value, argument)


def keys_of(kind: str, arguments: Mapping[str, object]) -> dict[str, Any]:
    """Raises what is wrong with any argument by itself. One that is None is left out."""
    known = OPTIONS[kind]
    keys = {}
    for name, value in arguments.items():
        if name not in known:
            raise TypeError(f'there is no argument "{name}" here; {remedy_for(name, kind)}')
        if value is not None:
            keys[known[name].key] = value_of(known[name], value, name)
    document = keys
    for name in reversed(PLACES[kind]):
        document = {name: document}
    try:
        _native.check_parts(document, "")
    except JobError as error:
        place = ".".join(PLACES[kind]) + "."
        raise JobError("\n".join(line.removeprefix(place) for line in str(error).splitlines())) from None
    return keys


def remedy_for(name: str, kind: str) -> str:
    homes = {"source": "read()", "step": "window() or step()", "sink": "write()", "run": "run()"}
    for home, call in homes.items():
        if name in OPTIONS[home]:
            return f"it belongs in {call}"
    return _native.suggest_name(name, list(OPTIONS[kind]))


def with_help(kind: str, *left_out: str) -> Callable[[F], F]:
    """Lists the options of that kind of part at the end of a function's documentation."""

    def document(function: F) -> F:
        margin = "\n" + " " * (8 if "." in function.__qualname__ else 4)
        lines = (
            f"{margin}{name}: {option.help.replace('`--', '`')}"
            for name, option in OPTIONS[kind].items()
            if name not in left_out
        )
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n{''.join(lines)}"
        return function

    return document
