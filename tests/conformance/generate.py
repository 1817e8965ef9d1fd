"""Random scripts. Each depends only on the seed and its own number, so a longer run extends a shorter one."""

from __future__ import annotations

from itertools import pairwise
from random import Random
from typing import TypeVar

from script import CALENDAR_KINDS, DAY, Element, Script, Step, Trigger, Windows

T = TypeVar("T")

TRIGGER_DEPTH = 3
ZONES = ("UTC", "Europe/Vienna", "America/New_York", "Asia/Kolkata", "Australia/Sydney")
DAYS_PER_UNIT = {"days": 1, "weeks": 7, "months": 30.44, "years": 365.25}
# Days since 1970 on which those zones' clocks changed in 2021, then a leap day and a new year.
AWKWARD_DAYS = (18700, 18714, 18721, 18903, 18931, 18938, 18321, 18628)
OPTIONS = {
    "mode": ("discarding", "accumulating"),
    "timestamp": ("end", "earliest", "latest"),
    "on-time": ("always", "non-empty"),
    "closing": ("always", "non-empty"),
}


def generate(seed: int, number: int) -> Script:
    random = Random(f"{seed}/{number}")
    windows = _windows(random)
    span = _span(windows)
    script = Script(
        name=f"{seed}/{number}",
        windows=windows,
        trigger=_root_trigger(random),
        lateness=_pick(random, {0: 3, 1: 1}) if random.random() < 0.3 else random.randint(2, 4 * span),
        options={name: random.choice(values) for name, values in OPTIONS.items() if random.random() < 0.8},
    )
    timeline = _Timeline(random, script, span)
    script.steps = [timeline.add()] + [timeline.step() for _ in range(random.randint(4, 18))]
    return script


def _pick(random: Random, weights: dict[T, int]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


def _windows(random: Random) -> Windows:
    kind = _pick(random, {"global": 6, "fixed": 22, "sliding": 20, "session": 42, "calendar": 10})
    if kind == "global":
        return Windows(kind)
    if kind == "calendar":
        kind = random.choice(CALENDAR_KINDS)
        count = random.randint(1, 3)
        days = {"days": count, "weeks": 7}.get(kind, 28)
        offset = random.randrange(days) * DAY if random.random() < 0.4 else 0
        return Windows(kind, count, offset=offset, zone=random.choice(ZONES))
    size = random.randint(1, 12)
    if kind == "session":
        return Windows(kind, size)
    period = size
    if kind == "sliding":
        period = (
            size + random.randint(1, 3) if random.random() < 0.04 else random.randint((size + 3) // 4, size)
        )
    return Windows(kind, size, period, random.randrange(period) if random.random() < 0.4 else 0)


def _span(windows: Windows) -> int:
    """About the length of one window."""
    if windows.kind in CALENDAR_KINDS:
        return int(windows.size * DAYS_PER_UNIT[windows.kind] * DAY)
    return windows.size or 10


def _root_trigger(random: Random) -> Trigger:
    """Mostly one that cannot finish, as both engines refuse the others."""
    shape = _pick(random, {"default": 10, "early and late": 28, "repeat": 42, "each": 10, "anything": 10})
    below = TRIGGER_DEPTH - 1
    if shape == "default":
        return Trigger("default")
    if shape == "early and late":
        return _early_and_late(random, below, late=random.random() < 0.9)
    if shape == "repeat":
        return Trigger("repeat", (_trigger(random, below),))
    if shape == "each":
        first = tuple(_trigger(random, below) for _ in range(random.randint(1, 2)))
        return Trigger("each", (*first, Trigger("repeat", (_trigger(random, below - 1),))))
    return _trigger(random, TRIGGER_DEPTH)


def _trigger(random: Random, depth: int) -> Trigger:
    """Any trigger with at most `depth` levels of composites."""
    if depth == 0:
        return Trigger("default") if random.random() < 0.05 else _leaf(random)
    name = _pick(random, {"once": 10, "each": 4, "until": 4, "repeat": 2, "watermark": 2})
    if name == "each":
        return Trigger(name, tuple(_trigger(random, depth - 1) for _ in range(random.randint(2, 3))))
    if name == "until":
        return Trigger(name, (_trigger(random, depth - 1), _once_trigger(random, depth - 1)))
    if name == "repeat":
        return Trigger(name, (_trigger(random, depth - 1),))
    if name == "watermark":
        return _early_and_late(random, depth - 1, late=random.random() < 0.6)
    return _once_trigger(random, depth)


def _once_trigger(random: Random, depth: int) -> Trigger:
    """What Java's types admit as an early, late or final trigger."""
    if depth == 0 or random.random() < 0.4:
        return _leaf(random)
    child = _trigger if random.random() < 0.2 else _once_trigger
    children = tuple(child(random, depth - 1) for _ in range(random.randint(2, 3)))
    return Trigger(random.choice(("any", "all")), children)


def _early_and_late(random: Random, depth: int, late: bool) -> Trigger:
    def phase(name: str) -> Trigger:
        return Trigger(name, (_once_trigger(random, depth if random.random() < 0.08 else 0),))

    early = not late or random.random() < 0.75
    return Trigger("watermark", tuple(phase(name) for name, on in (("early", early), ("late", late)) if on))


def _leaf(random: Random) -> Trigger:
    name = _pick(random, {"count": 10, "delay": 8, "watermark": 3, "never": 1})
    if name == "count":
        return Trigger(name, amount=random.randint(1, 4))
    if name == "delay":
        align = random.randint(1, 10) if random.random() < 0.3 else 0
        offset = random.randrange(align) if align and random.random() < 0.3 else 0
        return Trigger(name, amount=random.randint(0, 10), align=align, offset=offset)
    return Trigger(name)


class _Timeline:
    """Draws steps, most of them on or beside a moment at which some rule changes its answer."""

    def __init__(self, random: Random, script: Script, span: int) -> None:
        self.random = random
        self.script = script
        self.span = span
        self.keys = "abc"[: _pick(random, {1: 6, 2: 3, 3: 1})]
        self.delays = script.delays()
        self.watermark = self._origin()
        self.clock = 0
        self.values = 0
        self.boundaries: list[int] = []
        self.expiries: list[int] = []
        self.deadlines: list[int] = []

    def step(self) -> Step:
        action = _pick(self.random, {"add": 20, "watermark": 11, "clock": 10 if self.delays else 1})
        if action == "add":
            return self.add()
        if action == "watermark":
            self.watermark = self._advance(self.watermark, self.boundaries + self.expiries, self.span)
            return Step(action, self.watermark)
        self.clock = self._advance(self.clock, self.deadlines, 12)
        return Step(action, self.clock)

    def add(self) -> Step:
        self.deadlines += [delay.deadline(self.clock) for delay in self.delays]
        size = _pick(self.random, {1: 12, 2: 4, 3: 3, 5: 1})
        return Step("add", elements=tuple(self._element() for _ in range(size)))

    def _origin(self) -> int:
        if self.script.windows.kind in CALENDAR_KINDS:
            return self.random.choice(AWKWARD_DAYS) * DAY - self.random.randrange(2 * self.span)
        return -3 * self.span if self.random.random() < 0.03 else 6 * self.span

    def _element(self) -> Element:
        earliest = self.watermark - self.span - self.script.lateness
        choices = [time for time in self.boundaries if time >= earliest]
        aim = _pick(self.random, {"boundary": 8, "just expired": 1, "late": 3, "timely": 8})
        if aim == "boundary" and choices:
            time = self._beside(self.random.choice(choices))
        elif aim == "just expired":
            time = self._beside(earliest)
        elif aim == "late":
            time = self.random.randint(earliest, self.watermark)
        else:
            time = self.watermark + self.random.randint(0, 3 * self.span // 2)
        for start, end in self._windows_of(time):
            self.boundaries += [start, end]
            self.expiries.append(end + self.script.lateness)
        self.values += 1
        return Element(self.random.choice(self.keys), time, self.values)

    def _advance(self, now: int, moments: list[int], stride: int) -> int:
        ahead = sorted({moment for moment in moments if moment >= now})
        if ahead and self.random.random() < 0.75:
            return max(now, self._beside(self.random.choice(ahead[: _pick(self.random, {3: 4, 99: 1})])))
        return now + self.random.randint(1, stride)

    def _beside(self, time: int) -> int:
        return time + self.random.randint(-1, 1)

    def _windows_of(self, time: int) -> list[tuple[int, int]]:
        windows = self.script.windows
        if windows.kind == "global":
            return []
        if windows.kind == "session":
            # The first is no window, but an element at its start would just touch the second.
            return [(time - windows.size, time), (time, time + windows.size)]
        if windows.kind in CALENDAR_KINDS:
            starts = [windows.calendar_start(time // self.span + nearby) for nearby in range(-2, 4)]
            return [(start, end) for start, end in pairwise(starts) if start <= time < end]
        newest = time - (time - windows.offset) % windows.period
        return [
            (start, start + windows.size) for start in range(newest, time - windows.size, -windows.period)
        ]
