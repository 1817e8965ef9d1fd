"""Where Tidemark differs from Beam on purpose. A rule sees only the script, never what either engine did."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from script import Script


def _time_before_origin(script: Script) -> bool:
    windows = script.windows
    return windows.kind in ("fixed", "sliding") and min(script.times()) < windows.offset - windows.period


def _time_between_windows(script: Script) -> bool:
    windows = script.windows
    return windows.kind == "sliding" and any(
        (time - windows.offset) % windows.period >= windows.size for time in script.times()
    )


def _composite_early_or_late(script: Script) -> bool:
    phases = (node for node in script.trigger.walk() if node.name in ("early", "late"))
    return any(phase.children[0].name in ("any", "all") for phase in phases)


def _deadline_before_offset(script: Script) -> bool:
    # A script's first step adds an element at clock 0.
    return any(delay.amount < delay.offset for delay in script.delays())


def _never_fires_before_the_end(script: Script) -> bool:
    return script.windows.kind == "global" and script.trigger.name == "default"


@dataclass
class _Session:
    key: str
    start: int
    end: int
    deadlines: set[int]
    merged_away: bool = False


def _add_to_sessions(sessions: list[_Session], new: _Session) -> None:
    for old in sessions:
        if old.key == new.key and not old.merged_away and old.start < new.end and new.start < old.end:
            if old.start <= new.start and new.end <= old.end:
                old.deadlines |= new.deadlines
                return
            new.start, new.end = min(new.start, old.start), max(new.end, old.end)
            new.deadlines |= old.deadlines
            old.merged_away = True
    sessions.append(new)


def _timer_of_merged_away_session(script: Script) -> bool:
    """In Beam such a timer, if it comes due between the session's end and expiry, sets an expiry timer for
    the session that no longer exists. That holds the watermark, and can erase the hold of its successor.
    """
    never_held = script.trigger.name == "watermark" and script.options.get("timestamp", "end") == "end"
    if script.windows.kind != "session" or never_held:
        return False
    sessions: list[_Session] = []
    clock, watermark = 0, -math.inf
    for step in script.steps:
        for element in step.elements:
            end = element.time + script.windows.size
            if watermark < end + script.lateness:
                deadlines = {delay.deadline(clock) for delay in script.delays()}
                _add_to_sessions(sessions, _Session(element.key, element.time, end, deadlines))
        if step.action == "watermark":
            watermark = step.time
            sessions = [session for session in sessions if watermark < session.end + script.lateness]
        elif step.action == "clock":
            ghosts = (session for session in sessions if session.merged_away and session.end <= watermark)
            if any(clock <= deadline < step.time for ghost in ghosts for deadline in ghost.deadlines):
                return True
            clock = step.time
    return False


RULES: dict[str, Callable[[Script], bool]] = {
    "a time before the windows' origin": _time_before_origin,
    "a time in a gap between sliding windows": _time_between_windows,
    "any or all as an early or late trigger": _composite_early_or_late,
    "an aligned deadline before its offset": _deadline_before_offset,
    "the global window with the default trigger": _never_fires_before_the_end,
    "a clock timer of a session that was merged away": _timer_of_merged_away_session,
}


def difference_met_by(script: Script) -> str | None:
    return next((name for name, applies in RULES.items() if applies(script)), None)
