"""Plain DoFns, whose `process` the native module calls. python/native/beam/invoker.hpp has the other side.

Beam's own runner of a DoFn still calls its other methods, and handles the outputs that are not plain.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from apache_beam.internal.util import insert_values_in_args
from apache_beam.pvalue import TaggedOutput
from apache_beam.runners import common
from apache_beam.runners.worker import operations
from apache_beam.transforms.core import CallableWrapperDoFn, DoFn
from apache_beam.transforms.window import GlobalWindows, TimestampedValue
from apache_beam.utils.windowed_value import WindowedValue

from .._native import beam as engine
from ._side_inputs import SideInput

# The native module looks the types up here.
__all__ = ["DirectOperation", "Relay", "TaggedOutput", "TimestampedValue", "WindowedValue"]

PARAMETERS = {
    id(DoFn.ElementParam): engine.Parameter.element,
    id(DoFn.TimestampParam): engine.Parameter.timestamp,
    id(DoFn.WindowParam): engine.Parameter.window,
    id(DoFn.PaneInfoParam): engine.Parameter.pane,
}


class Relay(operations.Operation):  # type: ignore[misc]
    """Passes each element to a function of the runner's."""

    receiver: engine.Receiver | None = None
    """It takes elements for which no `WindowedValue` has been made."""

    def __init__(self, name: str, counters: Any, sampler: Any, receive: Callable[[Any], None]) -> None:
        super().__init__(common.NameContext(name), None, counters, sampler)
        self.process = receive


def receivers_of(consumers: Sequence[Any], consumer_set: Any) -> list[engine.Receiver]:
    """Beam's set of them takes the elements if any needs a `WindowedValue`."""
    receivers = [getattr(consumer, "receiver", None) for consumer in consumers]
    native = [receiver for receiver in receivers if receiver is not None]
    return native if len(native) == len(receivers) else [engine.ToOperations(consumer_set.receive)]


def arguments_of(signature: Any, args: Any, kwargs: Any) -> tuple[list[tuple[int, Any]], list[Any], Any]:
    """The places of the parameters, and all the arguments, as Beam's invokers have them."""
    if not (args or kwargs or signature.process_method.defaults):
        return [(0, DoFn.ElementParam)], [None], {}
    return common._get_arg_placeholders(signature.process_method, list(args), kwargs)  # type: ignore[no-any-return]


def is_plain(function: Any, args: Any, kwargs: Any) -> bool:
    """Whether it takes and gives single elements, and needs no more than their times, windows and panes."""
    signature = common.DoFnSignature(function)
    return not (
        signature.is_stateful_dofn()
        or signature.is_splittable_dofn()
        or function._process_batch_defined
        or function._process_yields_batches
        or any(id(parameter) not in PARAMETERS for _, parameter in arguments_of(signature, args, kwargs)[0])
    )


class DirectOperation(operations.Operation):  # type: ignore[misc]
    """It stands in for Beam's `DoOperation`. Its specification has the DoFn itself, and not a pickle."""

    def __init__(
        self, name: Any, specification: Any, counters: Any, sampler: Any, sides: Sequence[SideInput]
    ) -> None:
        super().__init__(name, specification, counters, sampler)
        self._sides = sides
        self._main_tag = specification.output_tags[0] if len(specification.output_tags) == 1 else "None"
        self._main_consumers: list[Any] = []

    def add_receiver(self, operation: Any, output_index: int = 0) -> None:
        super().add_receiver(operation, output_index)
        if self.spec.output_tags[output_index] == self._main_tag:
            self._main_consumers.append(operation)

    def setup(self, data_sampler: Any = None) -> None:
        """Its consumers have been set up."""
        super().setup()
        function, args, kwargs, windowing = self.spec.serialized_fn
        name = self.name_context.step_name
        tagged = operations._TaggedReceivers(self.counter_factory, name)
        tagged.update(zip(self.spec.output_tags, self.receivers, strict=True))
        main = tagged[None] = tagged[self._main_tag]
        self._runner = common.DoFnRunner(function, args, kwargs, self._sides, windowing, tagged, name)

        signature = common.DoFnSignature(function)
        self.function = signature.process_method.method_value
        is_checked = not (
            isinstance(function, CallableWrapperDoFn) or inspect.isgeneratorfunction(self.function)
        )
        self.handler = common._OutputHandler(
            windowing.windowfn, main, tagged, None, None, False, False, is_checked
        )
        self.is_global = type(windowing.windowfn) is GlobalWindows
        self.reraise = partial(reraise, self._runner)

        places, self._args, self._kwargs = arguments_of(signature, args, kwargs)
        parameters = [(place, PARAMETERS[id(parameter)]) for place, parameter in places]
        self.receiver = engine.Invoker(self, parameters, receivers_of(self._main_consumers, main))
        self.process = engine.FromOperation(self.receiver).process
        if not self._sides:
            self.see_sides()
        with self.scoped_start_state:
            self._runner.setup()

    def see_sides(self) -> None:
        try:
            views = [side.view() for side in self._sides]
        except Exception as error:
            self.reraise(error)
        args, kwargs = insert_values_in_args(self._args, self._kwargs, views)
        self.receiver.bind(tuple(args), kwargs)

    def start(self) -> None:
        with self.scoped_start_state:
            self._runner.start()

    def finish(self) -> None:
        super().finish()
        with self.scoped_finish_state:
            self._runner.finish()

    def teardown(self) -> None:
        with self.scoped_finish_state:
            self._runner.teardown()


def reraise(runner: Any, error: BaseException) -> None:
    """With the name of the step, as Beam adds it."""
    try:
        raise error
    except BaseException:
        runner._reraise_augmented(error)
