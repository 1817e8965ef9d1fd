"""A DoFn with state and timers. The engine keeps both, and lends them out for a bundle."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from apache_beam import coders
from apache_beam.runners.worker.bundle_processor import FnApiUserStateContext
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.window import GlobalWindow
from apache_beam.utils.timestamp import Timestamp, TimestampTypes

from ._elements import GLOBAL_WINDOWS, Input, datum_decoder, pane_info_from, windowed, windows_from
from ._portable import Portable
from ._side_inputs import SideInput
from ._stage import Fusion, Harness

END_OF_GLOBAL_WINDOW = GlobalWindow().end.micros // 1000

# All the state of a key in a window: by name, the values of each, encoded one after another.
CELL = coders.MapCoder(coders.StrUtf8Coder(), coders.BytesCoder()).get_impl()

# Between a timer's family and its tag, in the name that the engine knows it by.
SEPARATOR = "\0"

Setting = tuple[str, bool, int | None]
"""A timer's name, whether it is on the clock, and when it is due unless it is cleared."""


class Result(NamedTuple):
    outputs: bytes
    timers: list[Setting]


Calls = list[tuple[str | None, Input]]
"""Each has the name of a timer, unless it is for an element."""


class Cell:
    """The state of the key and window in hand, as Beam's own kinds of state read and write it."""

    def __init__(self) -> None:
        self._lists: dict[str, bytes] = {}

    def load(self, encoded: bytes) -> None:
        self._lists = CELL.decode(encoded) if encoded else {}

    def save(self) -> bytes:
        kept = {name: values for name, values in sorted(self._lists.items()) if values}
        return bytes(CELL.encode(kept)) if kept else b""

    def blocking_get(self, key: Any, coder: Any) -> Iterable[Any]:
        values = coder.decode_all(self._lists.get(name_of(key), b""))
        if not key.HasField("ordered_list_user_state"):
            return list(values)
        return sorted((pair for pair in values if pair[0] in range_of(key)), key=itemgetter(0))

    def extend(self, key: Any, coder: Any, values: Iterable[Any]) -> None:
        self._lists[name_of(key)] = self._lists.get(name_of(key), b"") + coder.encode_all(values)

    def clear(self, key: Any) -> None:
        values = self._lists.pop(name_of(key), b"")
        if key.HasField("ordered_list_user_state"):
            # Each value has its length before it, so it can be passed on as bytes.
            coder = coders.TupleCoder([coders.VarIntCoder(), coders.BytesCoder()]).get_impl()
            self.extend(
                key, coder, (pair for pair in coder.decode_all(values) if pair[0] not in range_of(key))
            )


def name_of(key: Any) -> str:
    return str(getattr(key, key.WhichOneof("type")).user_state_id)


def range_of(key: Any) -> range:
    return range(key.ordered_list_user_state.range.start, key.ordered_list_user_state.range.end)


class Timer(userstate.BaseTimer):  # type: ignore[misc]
    def __init__(self, specification: Any, settings: list[Setting]) -> None:
        self._family = specification.name
        self._is_on_clock = not TimeDomain.is_event_time(specification.time_domain)
        self._settings = settings

    def set(self, timestamp: TimestampTypes, dynamic_timer_tag: str = "") -> None:
        self._note(dynamic_timer_tag, Timestamp.of(timestamp).micros // 1000)

    def clear(self, dynamic_timer_tag: str = "") -> None:
        self._note(dynamic_timer_tag, None)

    def _note(self, tag: str, due: int | None) -> None:
        self._settings.append((self._family + SEPARATOR + tag, self._is_on_clock, due))


class StateContext(FnApiUserStateContext):  # type: ignore[misc]
    """It serves one key and window at a time, so that no two keys are confused that Python finds equal."""

    def __init__(self) -> None:
        self.cell = Cell()
        self.settings: list[Setting] = []
        super().__init__(self.cell, "", coders.BytesCoder(), coders.coders.GlobalWindowCoder())

    def get_state(self, specification: Any, *_: Any) -> Any:
        return super().get_state(specification, b"", *GLOBAL_WINDOWS)

    def get_timer(self, specification: Any, *_: Any) -> Timer:
        return Timer(specification, self.settings)


class StatefulStage(Harness):
    """Nothing is fused to it, since which keys share a bundle depends on the threads."""

    def __init__(
        self, portable: Portable, fusion: Fusion, sides: Sequence[SideInput], is_batch: bool
    ) -> None:
        super().__init__(portable, fusion, sides)
        self._is_batch = is_batch
        self._state = StateContext()
        [self._step] = fusion.steps
        coder = portable.coder(fusion.root)
        self._decode_value = datum_decoder(coder.value_coder())
        self._decode_key = coder.key_coder().get_impl().decode_nested
        self._lateness: int = portable.strategy(fusion.root).allowed_lateness

    def process(self, cells: list[tuple[bytes, Calls]]) -> list[tuple[bytes, list[Result]]]:
        return self.call(self._run, cells)

    def _run(self, cells: list[tuple[bytes, Calls]]) -> list[tuple[bytes, list[Result]]]:
        served = []
        with self._bundle():
            for state, calls in cells:
                self._state.cell.load(state)
                results = [self._call(timer, given) for timer, given in calls]
                self._state.commit()
                self._state.reset()
                served.append((self._state.cell.save(), results))
        # What `finish_bundle` gives leaves with the last call.
        results[-1] = Result(results[-1].outputs + self._outlets.take(), results[-1].timers)
        return served

    def _call(self, timer: str | None, given: Input) -> Result:
        key, value, at, window, pane, sides = given
        if timer is None:
            if sides:
                self._see(sides)
            self._inlet.receive(
                windowed((self._decode_key(key), self._decode_value(value)), at, window, pane)
            )
        else:
            family, _, tag = timer.partition(SEPARATOR)
            due = Timestamp(micros=at * 1000)
            windows, info = windows_from(window), pane_info_from(pane)
            fired = userstate.Timer(self._decode_key(key), tag, windows, False, due, due, info)
            self._operations[self._step].process_timer(family, fired)

        expiry = min(window[1] - 1 + self._lateness, END_OF_GLOBAL_WINDOW) if window else END_OF_GLOBAL_WINDOW
        is_last = timer is not None and at >= expiry
        timers = [within_window(setting, expiry, is_last) for setting in self._state.settings]
        self._state.settings.clear()
        if self._is_batch:
            timers = [without_clock(setting, expiry) for setting in timers]
        return Result(self._outlets.take(), timers)


def without_clock(setting: Setting, expiry: int) -> Setting:
    """A batch has no clock, so a timer on that fires as its window expires. It may have a buffer to flush."""
    name, is_on_clock, due = setting
    return (name, False, None if due is None else expiry) if is_on_clock else setting


def within_window(setting: Setting, expiry: int, is_last: bool) -> Setting:
    """A timer for after its window has expired fires as that does, unless it is set just then.

    Java's SDK refuses such a timer, but Python's own transforms set one for `window.end`.
    """
    name, is_on_clock, due = setting
    if is_on_clock or due is None or due <= expiry:
        return setting
    return name, is_on_clock, None if is_last else expiry
