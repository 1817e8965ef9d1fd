"""Elements on their way to and from the engine. python/native/beam/element.hpp has the other side."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from apache_beam.transforms.window import GlobalWindow, IntervalWindow
from apache_beam.utils import windowed_value

from .._native import beam as engine

Datum = bytes | int | float
Ends = tuple[int, int] | None
Pane = tuple[bool, bool, int, int, int] | None
Input = tuple[bytes, Datum, int, Ends, Pane, list[engine.EncodedValues] | None]
"""The key, the value, the time, the window, the pane and the side inputs."""

GLOBAL_WINDOWS = (GlobalWindow(),)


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
    lifted: engine.Arithmetic | None = None
    """By this, a key's values may be combined before they go."""


class Decoder(NamedTuple):
    key: Callable[[bytes], Any] | None
    """None if all of an element is its value."""
    value: Callable[[bytes], Any]
    """A plain number needs none."""


def add_outlet(outlets: engine.Outlets, form: Form, coders: Any) -> engine.Receiver:
    if form.shape is Shape.MESSAGE:
        return outlets.add(encode_nullable, encode_nullable, False, None)
    coder = coders[form.coder_id]
    if form.shape is Shape.WHOLE:
        return outlets.add(None, coder.get_impl().encode_nested, False, None)
    encode_key = coder.key_coder().get_impl().encode_nested
    encode_value = None if form.shape is Shape.KEY else coder.value_coder().get_impl().encode_nested
    return outlets.add(encode_key, encode_value, form.shape is Shape.NUMBER, form.lifted)


def encode_nullable(data: bytes | None) -> bytes:
    return b"\0" if data is None else b"\1" + data


def decode_nullable(data: bytes) -> bytes | None:
    return data[1:] if data[0] else None


MESSAGE_DECODER = Decoder(decode_nullable, decode_nullable)


def whole_decoder(coder: Any) -> Decoder:
    return Decoder(None, coder.get_impl().decode_nested)


def datum_decoder(coder: Any) -> Callable[[Datum], Any]:
    decode = coder.get_impl().decode_nested
    return lambda datum: decode(datum) if type(datum) is bytes else datum


def pair_decoder(key_coder: Any, value_coder: Any) -> Decoder:
    return Decoder(key_coder.get_impl().decode_nested, value_coder.get_impl().decode_nested)


def group_decoder(key_coder: Any, value_coder: Any) -> Decoder:
    decode_all = value_coder.get_impl().decode_all
    return Decoder(key_coder.get_impl().decode_nested, lambda values: list(decode_all(values)))


def window_from(ends: Ends) -> Any:
    return IntervalWindow.from_micros(ends[0] * 1000, ends[1] * 1000) if ends else GLOBAL_WINDOWS[0]


@lru_cache(1024)
def windows_from(ends: Ends) -> tuple[Any]:
    return (window_from(ends),)


def ends_of(window: Any) -> Ends:
    if type(window) is GlobalWindow:
        return None
    return window._start_micros // 1000, -(-window._end_micros // 1000)


@lru_cache(1024)
def pane_info_from(pane: Pane) -> Any:
    return windowed_value.PaneInfo(*pane) if pane else windowed_value.PANE_INFO_UNKNOWN


def pane_of(info: Any) -> Pane:
    if info.timing == windowed_value.PaneInfoTiming.UNKNOWN:
        return None
    return bool(info.is_first), bool(info.is_last), info.timing, info.index, info.nonspeculative_index


def windowed(element: Any, time: int, ends: Ends, pane: Pane) -> Any:
    return windowed_value.create(element, time * 1000, windows_from(ends), pane_info_from(pane))
