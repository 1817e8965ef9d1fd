"""The DoFns that are fused to an `Impulse`, such as those that read files. To the engine they are a source.

Each restriction of a splittable DoFn is a bundle of its own, which runs when the engine wants more. So a
large input is never all in memory, and a checkpoint needs only the restrictions that are left.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from apache_beam import coders
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.timestamp import MIN_TIMESTAMP

from .._errors import JobError
from ._elements import Output, windowed
from ._portable import Portable, Step
from ._stage import Fusion, Harness, delay_of

MIN_TIME = MIN_TIMESTAMP.micros // 1000

# Seconds after which an unbounded DoFn is asked to put off the rest, so that its outputs can go on.
LONGEST_BUNDLE = 0.5

# For each restriction: its step, its bytes, its time and its hold.
BOOKMARK = coders.IterableCoder(
    coders.TupleCoder(
        [coders.StrUtf8Coder(), coders.BytesCoder(), coders.VarIntCoder(), coders.VarIntCoder()]
    )
)


class Work(NamedTuple):
    step: Step
    restriction: Any
    hold: int
    """It will give nothing earlier."""
    due: float
    """On the monotonic clock."""
    encoded: bytes


class ImpulseStage(Harness):
    def __init__(self, portable: Portable, fusion: Fusion, has_state: bool) -> None:
        super().__init__(portable, fusion)
        self._has_state = has_state
        self._has_begun = False
        self._pending: deque[Work] = deque()
        self.is_endless = any(step.is_unbounded for step in fusion.steps)

    def poll(self) -> tuple[list[Output], int, bytes] | float | None:
        """The next bundle's outputs, watermark and bookmark; or the seconds until it is due; or the end."""
        if self._has_begun and not self._pending:
            return None
        with self._working():
            if not self._has_begun:
                self._has_begun = True
                with self._bundle(self._steps_after(self._fusion.root)):
                    self._inlet.receive(GlobalWindows.windowed_value(b""))
            elif work := self._take_due():
                self._run(work)
            else:
                return max(0.0, min(work.due for work in self._pending) - time.monotonic())
            holds = (work.hold for work in self._pending if self.is_endless)
            return self._take_outputs(), min(holds, default=MIN_TIME), self._bookmark()

    def resume(self, bookmark: bytes) -> None:
        self._has_begun = True
        steps = {step.name: step for step in self._fusion.steps if step.is_splittable}
        for name, encoded, at, hold in BOOKMARK.decode(bookmark):
            if name not in steps:
                raise JobError(
                    f"the state has work left for {name}, which the pipeline no longer has; put that back, "
                    "or use a new --tidemark_state"
                )
            value = self._coder_of(steps[name]).decode(encoded)
            self._pending.append(Work(steps[name], windowed(value, at, None, None), hold, 0, encoded))

    def _take_restriction(self, step: Step, restriction: Any, hold: int = MIN_TIME, delay: float = 0) -> None:
        encoded = self._coder_of(step).encode(restriction.value) if self._has_state else b""
        self._pending.append(Work(step, restriction, hold, time.monotonic() + delay, encoded))

    def _take_due(self) -> Work | None:
        now = time.monotonic()
        for index, work in enumerate(self._pending):
            if work.due <= now:
                del self._pending[index]
                return work
        return None

    def _run(self, work: Work) -> None:
        step = work.step
        steps = [each for output in step.outputs.values() for each in self._steps_after(output)]
        residuals: list[Any] = []
        limit = splitting_in_time(self._operations[step], residuals) if step.is_unbounded else nullcontext()
        with self._bundle([*steps, step]), limit:
            residuals += self._process_restriction(step, work.restriction)
        for residual in residuals:
            watermark = residual.current_watermark
            hold = work.hold if watermark is None else watermark.micros // 1000
            self._take_restriction(step, residual.residual_value, hold, delay_of(residual))

    def _steps_after(self, collection: str) -> list[Step]:
        """Those that its elements reach within their bundle, each before the one that feeds it."""
        steps: list[Step] = []
        for step in self._fusion.readers.get(collection, ()):
            if not step.is_splittable:
                steps += [each for output in step.outputs.values() for each in self._steps_after(output)]
                steps += [step] if step in self._operations else []
        return steps

    def _coder_of(self, step: Step) -> Any:
        restriction = self._portable.context.coders[step.par_do.restriction_coder_id]
        paired = coders.TupleCoder([self._portable.coder(step.input), restriction])
        return coders.TupleCoder([paired, coders.FastPrimitivesCoder()])

    def _bookmark(self) -> bytes:
        if not self._has_state:
            return b""
        left = [
            (work.step.name, work.encoded, work.restriction.timestamp_micros // 1000, work.hold)
            for work in self._pending
        ]
        return bytes(BOOKMARK.encode(left))


@contextmanager
def splitting_in_time(operation: Any, residuals: list[Any]) -> Iterator[None]:
    """Ends a bundle that goes on too long, and adds what is left of its restriction to `residuals`."""
    has_ended = threading.Event()

    def split() -> None:
        while not has_ended.wait(LONGEST_BUNDLE):
            if parts := operation.try_split(0):
                residuals.extend(residual for _, residual in parts[1])
                return

    thread = threading.Thread(target=split, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
