"""A `CombineFn`. The engine computes the common ones itself, and calls this for what it cannot."""

from __future__ import annotations

from typing import Any

from apache_beam.metrics.execution import MetricsContainer
from apache_beam.portability.api import beam_runner_api_pb2 as protos
from apache_beam.transforms import combiners, core

from .._native import beam as engine
from ._elements import Datum, Shape, datum_decoder
from ._portable import Portable, Step
from ._worker import Worker

Partial = tuple[list[bytes | tuple[int | float, int]], list[Datum]]
"""Accumulators to merge, and values to add."""

WRAPPERS = (core.CallableWrapperCombineFn, core.NoSideInputsCallableWrapperCombineFn)
BUILT_INS = [(sum, engine.Arithmetic.sum), (min, engine.Arithmetic.min), (max, engine.Arithmetic.max)]
CLASSES = {combiners.CountCombineFn: engine.Arithmetic.count, combiners.MeanCombineFn: engine.Arithmetic.mean}


def arithmetic_of(function: Any) -> engine.Arithmetic | None:
    if type(function) in WRAPPERS:
        return next((arithmetic for built_in, arithmetic in BUILT_INS if function._fn is built_in), None)
    return CLASSES.get(type(function))


class Combiner(Worker):
    def __init__(self, portable: Portable, step: Step) -> None:
        super().__init__(step.name)
        payload = protos.CombinePayload.FromString(step.payload)
        self._function = core.CombineFn.from_runner_api(payload.combine_fn, portable.context)
        self._accumulators = portable.context.coders[payload.accumulator_coder_id].get_impl()
        self._decode = datum_decoder(portable.coder(step.input).value_coder())
        self._container = MetricsContainer(step.name)
        self._scope = self._sampler.scoped_state(step.name, "process", metrics_container=self._container)
        self.result_coder = portable.coder(step.output).value_coder()
        self.arithmetic = arithmetic_of(self._function)

        self.definition = (self.arithmetic.name if self.arithmetic else "a CombineFn").encode()
        """A checkpoint of another is refused."""
        self.shape = Shape.NUMBER if self.arithmetic else Shape.PAIR
        if self.arithmetic is engine.Arithmetic.count:
            self.shape = Shape.KEY
        self.fold_every = 16 if self.arithmetic else 256
        """How many values a window keeps before it folds them."""

    def fold(self, partial: Partial) -> bytes:
        return self.call(self._fold, partial)

    def extract(self, partials: list[Partial]) -> list[bytes]:
        return self.call(self._extract, partials)

    def _fold(self, partial: Partial) -> bytes:
        with self._scope:
            return bytes(self._accumulators.encode_nested(self._function.compact(self._folded(partial))))

    def _extract(self, partials: list[Partial]) -> list[bytes]:
        encode = self.result_coder.get_impl().encode_nested
        with self._scope:
            return [encode(self._function.extract_output(self._folded(partial))) for partial in partials]

    def _folded(self, partial: Partial) -> Any:
        accumulators = [self._accumulator_from(each) for each in partial[0]]
        if len(accumulators) > 1:
            accumulator = self._function.merge_accumulators(accumulators)
        else:
            accumulator = accumulators[0] if accumulators else self._function.create_accumulator()
        values = [self._decode(value) for value in partial[1]]
        return self._function.add_inputs(accumulator, values) if values else accumulator

    def _accumulator_from(self, given: bytes | tuple[int | float, int]) -> Any:
        if isinstance(given, bytes):
            return self._accumulators.decode_nested(given)
        if self.arithmetic is engine.Arithmetic.mean:
            return given
        return self._function.add_input(self._function.create_accumulator(), given[0])

    def _set_up(self) -> None:
        with self._scope:
            self._function.setup()

    def _tear_down(self) -> None:
        with self._scope:
            self._function.teardown()

    def _metrics(self) -> list[Any]:
        return list(self._container.to_runner_api_monitoring_infos(self.name).values())
