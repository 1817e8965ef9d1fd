"""Fused DoFns, which run in the operations of Beam's own harness.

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
from apache_beam.utils.windowed_value import PANE_INFO_UNKNOWN

from ._elements import Decoder, Encoder, Form, Input, Output, encoder_of, ends_of, pane_of, windowed
from ._portable import Kind, Portable, Step
from ._side_inputs import SideInput
from ._worker import Worker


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


class Relay(operations.Operation):  # type: ignore[misc]
    """Passes each element to a function of the runner's."""

    def __init__(self, name: str, counters: Any, sampler: Any, receive: Callable[[Any], None]) -> None:
        super().__init__(NameContext(name), None, counters, sampler)
        self.process = receive


def outlet(index: int, encode: Encoder, outputs: list[Output]) -> Callable[[Any], None]:
    def send(element: Any) -> None:
        key, value = encode(element.value)
        info = element.pane_info
        pane = None if info is PANE_INFO_UNKNOWN else pane_of(info)
        for window in element.windows:
            outputs.append((index, key, value, element.timestamp_micros // 1000, ends_of(window), pane))

    return send


def restrictions_of(step: Step, element: Any) -> Iterator[Any]:
    """The parts of a splittable DoFn's work on an element, as its operation takes them."""
    restrictions = step.signature.get_restriction_provider()
    estimators = step.signature.get_watermark_estimator_provider()
    value = element.value
    for part, size in restrictions.split_and_size(value, restrictions.initial_restriction(value)):
        yield element.with_value(((value, (part, estimators.initial_estimator_state(value, part))), size))


class Harness(Worker):
    """The operations of a `Fusion`."""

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
        self._seen: object = None
        self._outputs: list[Output] = []

    def _set_up(self) -> None:
        consumers = self._consumers_of(self._fusion.root)
        for operation in self._operations.values():
            operation.execution_context = self._context
            operation.setup()
        self._inlet = operations.ConsumerSet.create(self._counters, self.name, 0, consumers, None, None, None)

    def _tear_down(self) -> None:
        for operation in self._operations.values():
            operation.teardown()

    def _metrics(self) -> list[Any]:
        return [
            info
            for step, operation in self._operations.items()
            for info in operation.user_monitoring_infos(step.name).values()
        ]

    def _consumers_of(self, collection: str) -> list[Any]:
        coders = self._portable.context.coders
        consumers = [
            self._relay(outlet(index, encoder_of(form, coders), self._outputs))
            for index, (wanted, form) in enumerate(self._fusion.outlets)
            if wanted == collection
        ]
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
        else:
            call = step.call()[:3]
        specification = operation_specs.WorkerDoFn(
            serialized_fn=pickler.dumps((*call, None, self._portable.windowing(step.input))),
            output_tags=list(step.outputs),
            output_coders=[None] * len(step.outputs),
            input=None,
            side_inputs=None,
        )
        kind = operations.SdfProcessSizedElements if step.is_splittable else operations.DoOperation
        sides = list(self._sides) if step.sides else []
        name = NameContext(step.name, step.name)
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
        self._outputs.clear()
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

    def _take_outputs(self) -> list[Output]:
        outputs = self._outputs.copy()
        self._outputs.clear()
        return outputs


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

    def process(self, inputs: list[Input]) -> tuple[list[Output], list[int]]:
        ends = []
        with self._working():
            decode, receive, outputs = self._decode, self._inlet.receive, self._outputs
            with self._bundle():
                for key, value, at, window, pane, sides in inputs:
                    if sides:
                        self._see(sides)
                    receive(windowed(decode(key, value), at, window, pane))
                    ends.append(len(outputs))
            return self._take_outputs(), ends
