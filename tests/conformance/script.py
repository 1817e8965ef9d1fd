"""A `tidemark simulate` script, in the form in which it is generated and judged."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY = 86_400_000
EPOCH = date(1970, 1, 1)
CALENDAR_KINDS = ("days", "weeks", "months", "years")


def duration(milliseconds: int) -> str:
    whole_days = milliseconds > 0 and milliseconds % DAY == 0
    return f"{milliseconds // DAY}d" if whole_days else f"{milliseconds}ms"


@dataclass(frozen=True)
class Trigger:
    """`watermark` has no children, or else `early` and `late` ones that wrap a trigger each."""

    name: str
    children: tuple[Trigger, ...] = ()
    amount: int = 0
    align: int = 0
    offset: int = 0

    def __str__(self) -> str:
        if self.name in ("early", "late"):
            return f"{self.name}={self.children[0]}"
        if self.name == "count":
            return f"count({self.amount})"
        if self.name == "delay":
            align = f", align={duration(self.align)}" if self.align else ""
            offset = f", offset={duration(self.offset)}" if self.offset else ""
            return f"delay({duration(self.amount)}{align}{offset})"
        return f"{self.name}({', '.join(map(str, self.children))})" if self.children else self.name

    def deadline(self, clock: int) -> int:
        """Of a `delay` whose first element comes at `clock`."""
        due = clock + self.amount
        return due + ((self.offset - due) % self.align if self.align else 0)

    def walk(self) -> Iterator[Trigger]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Windows:
    """`size` is a session's gap, or a calendar's count of units. A fixed window's `period` is its size."""

    kind: str
    size: int = 0
    period: int = 0
    offset: int = 0
    zone: str = "UTC"

    def __str__(self) -> str:
        if self.kind == "global":
            return self.kind
        if self.kind in CALENDAR_KINDS:
            return f"{self.kind}:{self.size}"
        period = f"/{duration(self.period)}" if self.kind == "sliding" else ""
        return f"{self.kind}:{duration(self.size)}{period}"

    def calendar_start(self, index: int) -> int:
        """The start of a calendar's window, counted from the one that is anchored at 1970."""
        units = index * self.size
        if self.kind in ("days", "weeks"):
            day = EPOCH + timedelta(units if self.kind == "days" else 7 * units - EPOCH.weekday())
        else:
            years, month = divmod(units if self.kind == "months" else 12 * units, 12)
            day = date(EPOCH.year + years, month + 1, 1)
        midnight = datetime.combine(day + timedelta(milliseconds=self.offset), time(), ZoneInfo(self.zone))
        return int(midnight.timestamp()) * 1000


@dataclass(frozen=True)
class Element:
    key: str
    time: int
    value: int


@dataclass(frozen=True)
class Step:
    """`add` has elements; `watermark` and `clock` have a time."""

    action: str
    time: int = 0
    elements: tuple[Element, ...] = ()


@dataclass
class Script:
    name: str
    windows: Windows
    trigger: Trigger
    lateness: int
    options: dict[str, str]
    steps: list[Step] = field(default_factory=list)

    def delays(self) -> list[Trigger]:
        return [node for node in self.trigger.walk() if node.name == "delay"]

    def times(self) -> list[int]:
        return [element.time for step in self.steps for element in step.elements]

    def to_json(self) -> str:
        document: dict[str, object] = {"name": self.name, "window": str(self.windows)}
        if self.windows.offset:
            document["window-offset"] = duration(self.windows.offset)
        if self.windows.zone != "UTC":
            document["timezone"] = self.windows.zone
        if self.trigger.name != "default":
            document["trigger"] = str(self.trigger)
        if self.lateness:
            document["lateness"] = duration(self.lateness)
        steps = [{step.action: [vars(each) for each in step.elements] or step.time} for step in self.steps]
        return json.dumps(document | self.options | {"script": steps}, separators=(",", ":"))
