"""Fused DoFns, which run as operations of Beam's own harness.

Beam would feed those through channels and threads, for about a millisecond a bundle. Here they are called
directly, which also tells which element each output came from.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from apache_beam.internal import pickler
from apache_beam.metrics.execution import MetricsContainer
from apache_beam.runners.common import NameContext
from apache_beam.runners.worker import operation_specs, operations
from apache_beam.runners.worker.bundle_processor import ExecutionContext
from apache_beam.transforms.core import WindowInto

from .._native import beam as engine
from ._elements import Decoder, Form, add_outlet
from ._invoking import DirectOperation, Relay, is_plain, receivers_of
from ._portable import Kind, Portable, Step
from ._processes import Processes
from ._reading import ReadPart
from ._side_inputs import SideInput
from ._worker import Worker

# A bundle goes to each process in so many calls, so that a slow one keeps the rest waiting for little.
CALLS = 16

Piece = tuple[bytes, list[engine.EncodedValues] | None]
"""Packed inputs, and the side inputs that they all have."""


class Fusion(NamedTuple):
    """A tree of steps."""

    name: str
    root: str
    """The PCollection that comes in."""
    readers: Mapping[str, Sequence[Step]]
    """The steps that read each PCollection."""
    outlets: Sequence[tuple[str, Form]]
    """The PCollections that go out."""

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.readers.values() for step in steps]


def restrictions_of(step: Step, element: Any) -> Iterator[Any]:
    """The parts of a splittable DoFn's work on an element, as its operation takes them."""
    restrictions = step.signature.get_restriction_provider()
    estimators = step.signature.get_watermark_estimator_provider()
    value = element.value
    # A source lists all its files, and each of its parts has what it needs of that.
    kept = None if step.reads_source else value
    for part, size in restrictions.split_and_size(value, restrictions.initial_restriction(value)):
        yield element.with_value(((kept, (part, estimators.initial_estimator_state(value, part))), size))


class Harness(Worker):
    """The operations of a `Fusion`."""

    lifts_combiners = False
    """That must not depend on where a bundle ends, unless the input alone decides that."""

    processes: Processes | None = None
    """Where its DoFns run, if not in this process."""

    def __init__(self, portable: Portable, fusion: Fusion, sides: Sequence[SideInput] = ()) -> None:
        super().__init__(fusion.name)
        self._portable = portable
        self._fusion = fusion
        self._sides = sides
        self._state: Any = None
        self._context = ExecutionContext()
        self._operations: dict[Step, Any] = {}
        """Each comes before the one that feeds it."""
        self._inlet: Any = None
        self._receivers: list[engine.Receiver] = []
        """What `_inlet` leads to."""
        self._seen: object = None
        self._outlets = engine.Outlets()
        self._outlet_receivers: list[engine.Receiver] = []
        self._last_metrics: list[Any] = []
        for _, form in fusion.outlets:
            own = form if self.lifts_combiners else form._replace(lifted=None)
            self._outlet_receivers.append(add_outlet(self._outlets, own, portable.context.coders))

    def can_spread(self) -> bool:
        """Whether its results are the same when several processes share its work."""
        return False

    def _set_up(self) -> None:
        consumers = self._consumers_of(self._fusion.root)
        for operation in self._operations.values():
            operation.execution_context = self._context
            operation.setup()
        self._inlet = operations.ConsumerSet.create(self._counters, self.name, 0, consumers, None, None, None)
        self._receivers = receivers_of(consumers, self._inlet)

    def _tear_down(self) -> None:
        try:
            for operation in self._operations.values():
                operation.teardown()
        finally:
            # Python's collector cannot see a cycle that leads through the native module.
            self._last_metrics = self._metrics()
            self._operations, self._inlet, self._receivers = {}, None, []

    def _metrics(self) -> list[Any]:
        return self._last_metrics or [
            info
            for step, operation in self._operations.items()
            for info in operation.user_monitoring_infos(step.name).values()
        ]

    def _consumers_of(self, collection: str) -> list[Any]:
        consumers = []
        for (wanted, _), receiver in zip(self._fusion.outlets, self._outlet_receivers, strict=True):
            if wanted == collection:
                consumers.append(self._relay(engine.FromOperation(receiver).process))
                consumers[-1].receiver = receiver
        for step in self._fusion.readers.get(collection, ()):
            if step.kind is Kind.IDENTITY:
                consumers += self._consumers_of(step.output)
                continue
            operation = self._operations[step] = self._operation_of(step)
            consumers.append(self._splitter_of(step) if step.is_splittable else operation)
        return consumers

    def _relay(self, receive: Callable[[Any], None]) -> Relay:
        return Relay(self.name, self._counters, self._sampler, receive)

    def _operation_of(self, step: Step) -> Any:
        if step.kind is Kind.WINDOW_INTO:
            call: tuple[Any, ...] = WindowInto.WindowIntoFn(self._portable.windowing(step.output)), (), {}
        elif step.reads_source:
            call = ReadPart(), (), {}
        else:
            call = step.call()[:3]
        windowing = self._portable.windowing(step.input)
        specification = operation_specs.WorkerDoFn(
            serialized_fn=(*call, windowing),
            output_tags=list(step.outputs),
            output_coders=[None] * len(step.outputs),
            input=None,
            side_inputs=None,
        )
        sides = list(self._sides) if step.sides else []
        name = NameContext(step.name, step.name)
        if is_plain(*call):
            operation = DirectOperation(name, specification, self._counters, self._sampler, sides)
        else:
            kind = operations.SdfProcessSizedElements if step.is_splittable else operations.DoOperation
            specification = specification._replace(serialized_fn=pickler.dumps((*call, None, windowing)))
            operation = kind(name, specification, self._counters, self._sampler, sides, self._state)
        for index, collection in enumerate(step.outputs.values()):
            for consumer in self._consumers_of(collection):
                operation.add_receiver(consumer, index)
        return operation

    def _splitter_of(self, step: Step) -> Relay:
        def split(element: Any) -> None:
            for restriction in restrictions_of(step, element):
                self._take_restriction(step, restriction)

        return self._relay(split)

    def _take_restriction(self, step: Step, restriction: Any) -> None:
        """Sees it through, in the bundle of its element."""
        residuals = self._process_restriction(step, restriction)
        while residuals:
            residual = residuals.pop(0)
            time.sleep(delay_of(residual))
            residuals += self._process_restriction(step, residual.residual_value)

    def _process_restriction(self, step: Step, restriction: Any) -> list[Any]:
        """Returns what the DoFn has put off."""
        self._operations[step].process(restriction)
        residuals = [residual for _, residual in self._context.delayed_applications]
        self._context.delayed_applications.clear()
        return residuals

    @contextmanager
    def _bundle(self, steps: Sequence[Step] | None = None) -> Iterator[None]:
        """Of all steps, or of some in the order of `_operations`."""
        running = [self._operations[step] for step in (self._operations if steps is None else steps)]
        for operation in running:
            operation.start()
        yield
        self._inlet.flush()
        for operation in reversed(running):
            operation.finish()
            for receiver in operation.receivers:
                receiver.flush()
        for operation in running:
            if operation.needs_finalization():
                finalize(operation)

    def _see(self, sides: Sequence[Any]) -> None:
        if sides == self._seen:
            return
        # A DoFn that takes batches has yet to see the elements that came with the earlier ones.
        self._inlet.flush()
        self._seen = sides
        for side, values in zip(self._sides, sides, strict=True):
            side.values = values
        for step, operation in self._operations.items():
            if step.sides and isinstance(operation, DirectOperation):
                operation.see_sides()


def delay_of(residual: Any) -> float:
    return max(0.0, float(residual.deferred_timestamp or 0))


def finalize(operation: Any) -> None:
    operation.finalize_bundle()
    # Only a reset forgets the callbacks, and it would forget the metrics too.
    metrics, operation.metrics_container = operation.metrics_container, MetricsContainer("")
    operation.reset()
    operation.metrics_container = metrics


class Stage(Harness):
    """DoFns between two steps of the engine."""

    def __init__(
        self, portable: Portable, fusion: Fusion, decode: Decoder, sides: Sequence[SideInput] = ()
    ) -> None:
        super().__init__(portable, fusion, sides)
        self._decode = decode

    def can_spread(self) -> bool:
        steps = self._fusion.steps
        return bool(steps) and not self._sides and not any(step.sees_bundles for step in steps)

    def process(self, pieces: list[Piece]) -> bytes:
        if not self.processes:
            return self.call(self.run, pieces)
        size = max(1, len(pieces) // (CALLS * self.processes.count))
        shares = (pieces[start : start + size] for start in range(0, len(pieces), size))
        futures = [self.processes.submit(self, self.run, share) for share in shares]
        return b"".join(future.result() for future in futures)

    def run(self, pieces: list[Piece]) -> bytes:
        with self._bundle():
            for inputs, sides in pieces:
                if sides:
                    self._see(sides)
                engine.feed(inputs, *self._decode, self._receivers, self._outlets)
        return self._outlets.take()
