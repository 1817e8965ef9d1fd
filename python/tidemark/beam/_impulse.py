"""The DoFns that are fused to an `Impulse`, such as those that read files. To the engine they are a source.

Each restriction of a splittable DoFn is a bundle of its own, which runs when the engine wants more. So a
large input is never all in memory, and a checkpoint needs only the restrictions that are left. Worker
processes run the next few ahead, but the engine has the bundles in the same order.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from apache_beam import coders
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.timestamp import MIN_TIMESTAMP

from .._errors import JobError
from ._elements import windowed
from ._portable import Portable, Step
from ._stage import Fusion, Harness, delay_of

MIN_TIME = MIN_TIMESTAMP.micros // 1000

# Seconds after which an unbounded DoFn is asked to put off the rest, so that its outputs can go on.
LONGEST_BUNDLE = 0.5

# How many bundles may be under way for each worker process.
AHEAD = 2

# For each restriction: its step, its bytes, its time and its hold.
BOOKMARK = coders.IterableCoder(
    coders.TupleCoder(
        [coders.StrUtf8Coder(), coders.BytesCoder(), coders.VarIntCoder(), coders.VarIntCoder()]
    )
)


class Work(NamedTuple):
    step: str
    """Its name."""
    restriction: Any
    """Encoded, if it may have to leave this process."""
    time: int
    hold: int
    """It will give nothing earlier."""
    due: float = 0
    """On the monotonic clock."""


Bundle = tuple[bytes, list[Work]]
"""The outputs, and the work that it has found or put off."""


class ImpulseStage(Harness):
    lifts_combiners = True

    def __init__(self, portable: Portable, fusion: Fusion, has_state: bool) -> None:
        super().__init__(portable, fusion)
        self._has_state = has_state
        self._has_begun = False
        self._splittable = {step.name: step for step in fusion.steps if step.is_splittable}
        self._pending: deque[Work] = deque()
        self._under_way: deque[tuple[Work, Future[Bundle]]] = deque()
        self._found: list[Work] = []
        self.is_endless = any(step.is_unbounded for step in fusion.steps)

    def can_spread(self) -> bool:
        return bool(self._splittable) and not self.is_endless

    def poll(self) -> tuple[bytes, int, bytes] | float | None:
        """The next bundle's outputs, watermark and bookmark; or the seconds until it is due; or the end."""
        bundle = self._next_bundle()
        if bundle is None:
            soonest = min((work.due for work in self._pending), default=None)
            return None if soonest is None else max(0.0, soonest - time.monotonic())
        outputs, found = bundle
        self._pending += found
        self._send_ahead()
        holds = (work.hold for work in self._pending if self.is_endless)
        return outputs, min(holds, default=MIN_TIME), self._bookmark()

    def resume(self, bookmark: bytes) -> None:
        self._has_begun = True
        self._pending += (Work(*parts) for parts in BOOKMARK.decode(bookmark))
        for work in self._pending:
            if work.step not in self._splittable:
                raise JobError(
                    f"the state has work left for {work.step}, which the pipeline no longer has; put that "
                    "back, or use a new --tidemark_state"
                )

    def run(self, work: Work | None) -> Bundle:
        """Of a restriction, or of the impulse itself."""
        self._found = []
        if work:
            self._run_restriction(work)
        else:
            with self._bundle(self._steps_after(self._fusion.root)):
                self._inlet.receive(GlobalWindows.windowed_value(b""))
        return self._outlets.take(), self._found

    def _next_bundle(self) -> Bundle | None:
        if not self._has_begun:
            self._has_begun = True
            if not self.processes:
                return self.call(self.run, None)
            first: Future[Bundle] = self.processes.submit(self, self.run, None)
            return first.result()
        if not self.processes:
            work = self._take_due()
            return self.call(self.run, work) if work else None
        self._send_ahead()
        return self._under_way.popleft()[1].result() if self._under_way else None

    def _send_ahead(self) -> None:
        while self.processes and len(self._under_way) < AHEAD * self.processes.count:
            if not (work := self._take_due()):
                return
            self._under_way.append((work, self.processes.submit(self, self.run, work)))

    def _take_restriction(self, step: Step, restriction: Any, hold: int = MIN_TIME, delay: float = 0) -> None:
        value = self._coder_of(step).encode(restriction.value) if self._encodes_work else restriction.value
        at = restriction.timestamp_micros // 1000
        self._found.append(Work(step.name, value, at, hold, time.monotonic() + delay))

    @property
    def _encodes_work(self) -> bool:
        return self._has_state or self.processes is not None

    def _take_due(self) -> Work | None:
        now = time.monotonic()
        for index, work in enumerate(self._pending):
            if work.due <= now:
                del self._pending[index]
                return work
        return None

    def _run_restriction(self, work: Work) -> None:
        step = self._splittable[work.step]
        value = self._coder_of(step).decode(work.restriction) if self._encodes_work else work.restriction
        steps = [each for output in step.outputs.values() for each in self._steps_after(output)]
        residuals: list[Any] = []
        limit = splitting_in_time(self._operations[step], residuals) if step.is_unbounded else nullcontext()
        with self._bundle([*steps, step]), limit:
            residuals += self._process_restriction(step, windowed(value, work.time, None, None))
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
        left = [*(work for work, _ in self._under_way), *self._pending]
        return bytes(BOOKMARK.encode([(work.step, work.restriction, work.time, work.hold) for work in left]))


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
