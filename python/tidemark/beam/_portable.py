"""Reads Beam's portable form of a pipeline as a list of the steps that this runner knows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from apache_beam.internal import pickler
from apache_beam.portability import common_urns as urns
from apache_beam.portability.api import beam_runner_api_pb2 as protos
from apache_beam.runners.common import DoFnSignature
from apache_beam.runners.pipeline_context import PipelineContext
from apache_beam.transforms.core import DoFn, DoFnInfo, Windowing
from apache_beam.transforms.sideinputs import get_sideinput_index

from .._errors import JobError

KAFKA_READ_URN = "tidemark:transform:kafka_read:v1"
KAFKA_WRITE_URN = "tidemark:transform:kafka_write:v1"


class Kind(Enum):
    IMPULSE = auto()
    TEST_STREAM = auto()
    KAFKA_READ = auto()
    KAFKA_WRITE = auto()
    PAR_DO = auto()
    WINDOW_INTO = auto()
    FLATTEN = auto()
    GROUP_BY_KEY = auto()
    COMBINE_PER_KEY = auto()
    IDENTITY = auto()


KINDS = {
    urns.primitives.IMPULSE.urn: Kind.IMPULSE,
    urns.primitives.TEST_STREAM.urn: Kind.TEST_STREAM,
    KAFKA_READ_URN: Kind.KAFKA_READ,
    KAFKA_WRITE_URN: Kind.KAFKA_WRITE,
    urns.primitives.PAR_DO.urn: Kind.PAR_DO,
    urns.primitives.ASSIGN_WINDOWS.urn: Kind.WINDOW_INTO,
    urns.primitives.FLATTEN.urn: Kind.FLATTEN,
    urns.primitives.GROUP_BY_KEY.urn: Kind.GROUP_BY_KEY,
    urns.composites.COMBINE_PER_KEY.urn: Kind.COMBINE_PER_KEY,
    # In one process there is nowhere to move an element to.
    urns.composites.RESHUFFLE.urn: Kind.IDENTITY,
}
RESHUFFLE_PER_KEY = b"apache_beam.transforms.util.ReshufflePerKey"

REQUIREMENTS = {
    urns.requirements.REQUIRES_STATEFUL_PROCESSING.urn,
    urns.requirements.REQUIRES_BUNDLE_FINALIZATION.urn,
    urns.requirements.REQUIRES_SPLITTABLE_DOFN.urn,
}


class UnsupportedError(JobError):
    """Other runners may run this."""

    def __init__(self, label: str, what: str, remedy: str) -> None:
        super().__init__(f"{label}: Tidemark does not run {what}; {remedy}")


@dataclass(eq=False)
class Step:
    """Its inputs and outputs are the ids of PCollections."""

    kind: Kind
    name: str
    payload: bytes
    inputs: list[str]
    outputs: dict[str, str]
    """By tag."""
    sides: dict[str, str] = field(default_factory=dict)
    """By tag, in the order of the DoFn's arguments."""

    @property
    def input(self) -> str:
        [only] = self.inputs
        return only

    @property
    def output(self) -> str:
        [only] = self.outputs.values()
        return only

    @cached_property
    def par_do(self) -> Any:
        """Empty for another kind of step."""
        return protos.ParDoPayload.FromString(self.payload if self.kind is Kind.PAR_DO else b"")

    @property
    def is_stateful(self) -> bool:
        return bool(self.par_do.state_specs or self.par_do.timer_family_specs)

    @property
    def is_splittable(self) -> bool:
        return bool(self.par_do.restriction_coder_id)

    @property
    def is_unbounded(self) -> bool:
        """Whether one element may give it work without end."""
        return self.is_splittable and bool(self.signature.is_unbounded_per_element())

    @property
    def reads_source(self) -> bool:
        """Whether it is Beam's own DoFn for a `BoundedSource`."""
        if not self.is_splittable:
            return False
        kind = type(self.signature.do_fn)
        return (kind.__module__, kind.__name__) == ("apache_beam.io.iobase", "SDFBoundedSourceDoFn")

    @property
    def sees_bundles(self) -> bool:
        """Whether it could tell where one bundle ends and the next begins."""
        if self.kind is not Kind.PAR_DO:
            return False
        function = self.signature.do_fn
        hooks = [getattr(each, "__func__", None) for each in (function.start_bundle, function.finish_bundle)]
        return bool(
            hooks != [DoFn.start_bundle, DoFn.finish_bundle]
            or function._process_batch_defined
            or self.par_do.requests_finalization
            or list(self.signature.get_bundle_contexts())
        )

    @cached_property
    def signature(self) -> Any:
        return DoFnSignature(self.call()[0])

    def call(self) -> tuple[Any, ...]:
        """A new copy of the DoFn, and its arguments."""
        return tuple(pickler.loads(DoFnInfo.from_runner_api(self.par_do.do_fn, None).serialized_dofn_data()))


class Portable:
    def __init__(self, pipeline: Any) -> None:
        for requirement in sorted(set(pipeline.requirements) - REQUIREMENTS):
            raise UnsupportedError("the pipeline", f"DoFns that need {requirement}", "use another runner")
        self._components = pipeline.components
        self.context = PipelineContext(pipeline.components)
        self.steps = [step for root in pipeline.root_transform_ids for step in self._steps_in(root)]
        """Each comes after those that it reads."""

    def coder_id(self, collection: str) -> str:
        return str(self._components.pcollections[collection].coder_id)

    def coder(self, collection: str) -> Any:
        return self.context.coders[self.coder_id(collection)]

    def strategy(self, collection: str) -> Any:
        return self._components.windowing_strategies[self._strategy_id(collection)]

    def windowing(self, collection: str) -> Windowing:
        return self.context.windowing_strategies[self._strategy_id(collection)]

    def is_global(self, collection: str) -> bool:
        return bool(self.strategy(collection).window_fn.urn == urns.global_windows.urn)

    def _strategy_id(self, collection: str) -> str:
        return str(self._components.pcollections[collection].windowing_strategy_id)

    def _steps_in(self, transform_id: str) -> Iterator[Step]:
        transform = self._components.transforms[transform_id]
        kind = KINDS.get(transform.spec.urn)
        if transform.annotations.get("python_type") == RESHUFFLE_PER_KEY:
            kind = Kind.IDENTITY
        if kind:
            yield self._step_of(kind, transform)
        elif transform.subtransforms:
            for part in transform.subtransforms:
                yield from self._steps_in(part)
        elif not set(transform.outputs.values()) <= set(transform.inputs.values()):
            what = transform.annotations.get("python_type", b"").decode()
            raise UnsupportedError(
                transform.unique_name,
                f"the primitive {what} ({transform.spec.urn})",
                "use Kafka or files, or a transform that is made of DoFns",
            )

    def _step_of(self, kind: Kind, transform: Any) -> Step:
        # A map of Protobuf's has no order, and that of inputs and outputs decides that of results.
        step = Step(
            kind, transform.unique_name, transform.spec.payload, [], dict(sorted(transform.outputs.items()))
        )
        tags = sorted(step.par_do.side_inputs, key=get_sideinput_index)
        step.sides = {tag: transform.inputs[tag] for tag in tags}
        step.inputs = [collection for tag, collection in sorted(transform.inputs.items()) if tag not in tags]
        # A new trigger needs no step, since each grouping looks up that of its input.
        if kind is Kind.WINDOW_INTO and self.is_global(step.input) and self.is_global(step.output):
            step.kind = Kind.IDENTITY
        return step
