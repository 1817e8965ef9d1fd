"""Beam's windows and triggers, as the tuples that the engine takes."""

from __future__ import annotations

from typing import Any, NamedTuple

from apache_beam.coders.coders import IntervalWindowCoder
from apache_beam.portability.api import beam_runner_api_pb2 as protos
from apache_beam.transforms import window

from .._native import beam as engine
from ._portable import UnsupportedError

Term = tuple[Any, ...]
"""A name, and then its arguments."""

DEFAULT_TRIGGER: Term = ("default",)

PANE_TIMES = {
    protos.OutputTime.END_OF_WINDOW: engine.PaneTime.end,
    protos.OutputTime.EARLIEST_IN_PANE: engine.PaneTime.earliest,
    protos.OutputTime.LATEST_IN_PANE: engine.PaneTime.latest,
}


def windows_of(function: Any, label: str) -> Term:
    def milliseconds(*lengths: Any) -> list[int]:
        if any(length.micros % 1000 for length in lengths):
            raise UnsupportedError(label, "windows with fractions of a millisecond", "round their lengths")
        return [length.micros // 1000 for length in lengths]

    kind = type(function)
    if kind is window.GlobalWindows:
        return ("global",)
    if kind is window.FixedWindows:
        return "fixed", *milliseconds(function.size, function.offset)
    if kind is window.SlidingWindows:
        return "sliding", *milliseconds(function.size, function.period, function.offset)
    if kind is window.Sessions:
        return "sessions", *milliseconds(function.gap_size)
    if function.is_merging():
        raise UnsupportedError(
            label, f"the merging windows {kind.__name__}", "use Sessions, or a NonMergingWindowFn"
        )
    if not isinstance(function.get_window_coder(), IntervalWindowCoder):
        raise UnsupportedError(
            label,
            f"the windows {kind.__name__}, which have a type of their own",
            "assign IntervalWindows, and put what else tells them apart in the key",
        )
    return "custom", kind.__name__


def trigger_of(trigger: Any, label: str) -> Term:
    kind = trigger.WhichOneof("trigger")
    given = getattr(trigger, kind)
    match kind:
        case "default" | "never":
            return (kind,)
        case "always":
            return "repeat", ("count", 1)
        case "element_count":
            return "count", given.element_count
        case "after_processing_time":
            return "delay", sum(each.delay.delay_millis for each in given.timestamp_transforms)
        case "after_synchronized_processing_time":
            return "delay", 0
        case "repeat":
            return "repeat", trigger_of(given.subtrigger, label)
        case "or_finally":
            return "until", trigger_of(given.main, label), trigger_of(getattr(given, "finally"), label)
        case "after_any" | "after_all" | "after_each":
            children = [trigger_of(child, label) for child in given.subtriggers]
            return children[0] if len(children) == 1 else (kind.removeprefix("after_"), *children)
        case "after_end_of_window":
            term: Term = ("watermark",)
            for phase in ("early", "late"):
                if given.HasField(f"{phase}_firings"):
                    term = phase, term, trigger_of(getattr(given, f"{phase}_firings"), label)
            return term
    raise UnsupportedError(label, f"the trigger {kind}", "use one of apache_beam.transforms.trigger")


class Firing(NamedTuple):
    """The arguments of `Stream.with_firing`."""

    trigger: Term = DEFAULT_TRIGGER
    lateness: int = 0
    mode: engine.Mode = engine.Mode.discarding
    timestamp: engine.PaneTime = engine.PaneTime.end
    empty_on_time: engine.EmptyPane = engine.EmptyPane.emit


def firing_of(strategy: Any, label: str) -> Firing:
    if strategy.output_time not in PANE_TIMES:
        raise UnsupportedError(label, "this timestamp_combiner", "use the end, the earliest or the latest")
    accumulates = strategy.accumulation_mode == protos.AccumulationMode.ACCUMULATING
    return Firing(
        trigger_of(strategy.trigger, label),
        strategy.allowed_lateness,
        engine.Mode.accumulating if accumulates else engine.Mode.discarding,
        PANE_TIMES[strategy.output_time],
    )
