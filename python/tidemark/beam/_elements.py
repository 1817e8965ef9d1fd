"""Elements on their way to and from the engine. python/native/beam/element.hpp has the other side."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from apache_beam.transforms.window import GlobalWindow, IntervalWindow
from apache_beam.utils import windowed_value
from apache_beam.utils.timestamp import Timestamp

from .._native import beam as engine

Datum = bytes | int | float
Ends = tuple[int, int] | None
Pane = tuple[bool, bool, int, int, int] | None
Input = tuple[bytes, Datum, int, Ends, Pane, list[engine.EncodedValues] | None]
"""The key, the value, the time, the window, the pane and the side inputs."""
Output = tuple[int, bytes, Datum, int, Ends, Pane]
"""The outlet, and then the same but for side inputs."""

Encoder = Callable[[Any], tuple[bytes, Datum]]
Decoder = Callable[[bytes, Any], Any]

GLOBAL_WINDOWS = (GlobalWindow(),)
INT64 = range(-(2**63), 2**63)


class Shape(Enum):
    WHOLE = auto()
    """All of an element is its value."""
    PAIR = auto()
    """Keys are then equal if their deterministic coder gives the same bytes."""
    NUMBER = auto()
    """As a pair, but a plain number is left as it is."""
    KEY = auto()
    """A pair whose value is only counted."""
    MESSAGE = auto()
    """A pair of bytes, of which either may be `None`."""


class Form(NamedTuple):
    """How a step of the engine needs its elements."""

    shape: Shape
    coder_id: str = ""


def encoder_of(form: Form, coders: Any) -> Encoder:
    if form.shape is Shape.MESSAGE:
        return encode_message
    coder = coders[form.coder_id]
    if form.shape is Shape.WHOLE:
        encode = coder.get_impl().encode_nested
        return lambda element: (b"", encode(element))

    encode_key = coder.key_coder().get_impl().encode_nested
    encode_value = coder.value_coder().get_impl().encode_nested

    def encode_pair(element: Any) -> tuple[bytes, Datum]:
        key, value = element
        return encode_key(key), encode_value(value)

    def encode_number(element: Any) -> tuple[bytes, Datum]:
        key, value = element
        is_plain = (type(value) is int and value in INT64) or type(value) is float
        return encode_key(key), value if is_plain else encode_value(value)

    def encode_only_key(element: Any) -> tuple[bytes, Datum]:
        key, _ = element
        return encode_key(key), 0

    return {Shape.PAIR: encode_pair, Shape.NUMBER: encode_number, Shape.KEY: encode_only_key}[form.shape]


def encode_message(element: Any) -> tuple[bytes, bytes]:
    key, value = element
    return b"\0" if key is None else b"\1" + key, b"\0" if value is None else b"\1" + value


def decode_message(key: bytes, value: bytes) -> tuple[bytes | None, bytes | None]:
    return key[1:] if key[0] else None, value[1:] if value[0] else None


def whole_decoder(coder: Any) -> Decoder:
    decode = coder.get_impl().decode_nested
    return lambda _, value: decode(value)


def datum_decoder(coder: Any) -> Callable[[Datum], Any]:
    decode = coder.get_impl().decode_nested
    return lambda datum: decode(datum) if type(datum) is bytes else datum


def pair_decoder(key_coder: Any, value_coder: Any) -> Decoder:
    decode_key, decode_value = key_coder.get_impl().decode_nested, datum_decoder(value_coder)
    return lambda key, value: (decode_key(key), decode_value(value))


def group_decoder(key_coder: Any, value_coder: Any) -> Decoder:
    decode_key, decode_all = key_coder.get_impl().decode_nested, value_coder.get_impl().decode_all
    return lambda key, values: (decode_key(key), list(decode_all(values)))


@lru_cache(1024)
def windows_from(ends: Ends) -> tuple[Any]:
    if ends is None:
        return GLOBAL_WINDOWS
    return (IntervalWindow(Timestamp(micros=ends[0] * 1000), Timestamp(micros=ends[1] * 1000)),)


def ends_of(window: Any) -> Ends:
    if type(window) is GlobalWindow:
        return None
    return window.start.micros // 1000, -(-window.end.micros // 1000)


@lru_cache(1024)
def pane_info_from(pane: Pane) -> Any:
    return windowed_value.PaneInfo(*pane) if pane else windowed_value.PANE_INFO_UNKNOWN


def pane_of(info: Any) -> Pane:
    if info.timing == windowed_value.PaneInfoTiming.UNKNOWN:
        return None
    return bool(info.is_first), bool(info.is_last), info.timing, info.index, info.nonspeculative_index


def windowed(element: Any, time: int, ends: Ends, pane: Pane) -> Any:
    return windowed_value.create(element, time * 1000, windows_from(ends), pane_info_from(pane))
