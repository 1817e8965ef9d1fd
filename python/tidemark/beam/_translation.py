"""Builds the engine's pipeline. Whatever cannot be run is refused here, before anything has."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from apache_beam.portability.api import beam_runner_api_pb2 as protos

from .._errors import JobError
from .._native import beam as engine
from . import _elements as elements
from ._elements import Decoder, Form
from ._fusion import Plan
from ._impulse import ImpulseStage
from ._kafka import Reading, Writing
from ._options import Settings
from ._portable import Kind, Portable, Step, UnsupportedError
from ._side_inputs import SideInput
from ._stage import Fusion, Stage
from ._stateful import StatefulStage
from ._windowing import DEFAULT_TRIGGER, Firing, firing_of
from ._worker import Worker


@dataclass(frozen=True)
class Flow:
    """A stream, and what is known of its past."""

    stream: engine.Stream
    is_batch: bool = True
    may_end: bool = True
    is_grouped: bool = False
    """Since its windows were assigned."""

    def then(self, stream: engine.Stream) -> Flow:
        return replace(self, stream=stream)

    def joining(self, others: Sequence[Flow]) -> Flow:
        flows = [self, *others]
        return replace(
            self, is_batch=all(flow.is_batch for flow in flows), may_end=all(flow.may_end for flow in flows)
        )


class Translation:
    def __init__(self, portable: Portable, settings: Settings) -> None:
        self.graph = engine.Graph()
        self.workers: list[Worker] = []
        self.is_live = False
        self._portable = portable
        self._settings = settings
        self._plan = Plan(portable)
        self._flows: dict[tuple[str, Form], Flow] = {}
        adders = {
            Kind.IMPULSE: self._add_impulse,
            Kind.TEST_STREAM: self._add_test_stream,
            Kind.KAFKA_READ: self._add_kafka_read,
            Kind.KAFKA_WRITE: self._add_kafka_write,
            Kind.PAR_DO: self._add_par_do,
            Kind.WINDOW_INTO: self._add_window_into,
            Kind.FLATTEN: self._add_flatten,
            Kind.GROUP_BY_KEY: self._add_group_by_key,
            Kind.COMBINE_PER_KEY: self._add_combine_per_key,
        }
        for step in portable.steps:
            if step.par_do.requests_finalization and settings.has_state:
                raise UnsupportedError(
                    step.name, "a bundle finalizer with --tidemark_state", "leave out either"
                )
            try:
                if not self._plan.is_fused(step):
                    adders[step.kind](step)
            except UnsupportedError:
                raise
            except JobError as error:
                raise JobError(f"{step.name}: {error}") from None
        if not portable.steps:
            self.graph.read_script("Nothing", []).drain("Nothing/End")

    # Sources and sinks.

    def _add_impulse(self, step: Step) -> None:
        fusion = self._plan.after(step)
        stage = ImpulseStage(self._portable, fusion, self._settings.has_state)
        self.workers.append(stage)
        self.is_live |= stage.is_endless
        stream = self.graph.read_impulse(step.name, stage, stage.is_endless)
        self._give_out(fusion, Flow(stream, is_batch=not stage.is_endless))

    def _add_test_stream(self, step: Step) -> None:
        payload = protos.TestStreamPayload.FromString(step.payload)
        if payload.endpoint.url:
            raise UnsupportedError(step.name, "a TestStream with an endpoint", "give it its events")
        if len(step.outputs) > 1:
            raise UnsupportedError(step.name, "a TestStream with several outputs", "use one for each")
        decode = self._portable.context.coders[payload.coder_id].decode
        flow = Flow(self.graph.read_script(step.name, events_of(payload)), is_batch=False)
        self._add_stage(self._plan.after(step), flow, Decoder(None, decode))

    def _add_kafka_read(self, step: Step) -> None:
        reading = Reading(*json.loads(step.payload))
        self.is_live = True
        stream = self.graph.read_kafka(step.name, reading, self._settings.watermark_delay_ms)
        flow = Flow(stream, is_batch=False, may_end=False)
        self._add_stage(self._plan.after(step), flow, elements.MESSAGE_DECODER)

    def _add_kafka_write(self, step: Step) -> None:
        self._input_of(step).stream.write_kafka(step.name, *Writing(*json.loads(step.payload)))

    # Steps that do not look into elements.

    def _add_window_into(self, step: Step) -> None:
        windows = self._plan.windows_of(step.output, step)

        def windowed(flow: Flow) -> Flow:
            return replace(flow, stream=flow.stream.window(windows), is_grouped=False)

        if not self._plan.passes_forms_on(step):
            decode = elements.whole_decoder(self._portable.coder(step.input))
            self._add_stage(self._plan.headed_by(step), windowed(self._input_of(step)), decode)
            return
        for form in self._plan.forms_of(step.output):
            self._flows[step.output, form] = windowed(
                self._flows[step.input, self._plan.form_before(step, form)]
            )
        self._add_readers(step.output)

    def _add_flatten(self, step: Step) -> None:
        for index, form in enumerate(self._plan.forms_of(step.output)):
            flows = [self._reopened(self._flows[each, form], each, step) for each in step.inputs]
            flows = flows or [Flow(self.graph.read_script(f"{step.name}/Nothing {index}", []))]
            # Only a grouping has a use for a trigger, and sets its own.
            stream = engine.flatten([flow.stream.with_firing(*Firing()) for flow in flows])
            self._flows[step.output, form] = flows[0].then(stream).joining(flows)
        self._add_readers(step.output)

    # Groupings.

    def _add_group_by_key(self, step: Step) -> None:
        flow = self._ready_to_group(step)
        groups = replace(flow, stream=flow.stream.group_by_key(step.name), is_grouped=True)
        coder = self._portable.coder(step.input)
        decode = elements.group_decoder(coder.key_coder(), coder.value_coder())
        self._add_stage(self._plan.after(step), groups, decode)

    def _add_combine_per_key(self, step: Step) -> None:
        combiner = self._plan.combiners[step]
        self.workers.append(combiner)
        flow = self._ready_to_group(step)
        bundling = engine.Bundling(combiner.fold_every, flow.is_batch)
        stream = flow.stream.combine_per_key(step.name, combiner, combiner.arithmetic, bundling)
        decode = elements.pair_decoder(self._portable.coder(step.input).key_coder(), combiner.result_coder)
        self._add_stage(self._plan.after(step), replace(flow, stream=stream, is_grouped=True), decode)

    def _ready_to_group(self, step: Step) -> Flow:
        flow = self._reopened(self._input_of(step), step.input, step)
        return flow.then(flow.stream.with_firing(*self._firing_of(flow, step.input, step)))

    def _reopened(self, flow: Flow, collection: str, step: Step) -> Flow:
        windows = self._plan.windows_of(collection, step)
        if windows[0] != "sessions" or not flow.is_grouped:
            return flow
        return replace(flow, stream=flow.stream.reopen_sessions(windows[1], flow.is_batch), is_grouped=False)

    def _firing_of(self, flow: Flow, collection: str, step: Step) -> Firing:
        firing = firing_of(self._portable.strategy(collection), step.name)
        # The engine takes an unbounded DoFn to have no end, and would refuse to wait for one.
        if firing.trigger == DEFAULT_TRIGGER and self._portable.is_global(collection) and flow.may_end:
            return firing if flow.is_batch else firing._replace(trigger=("never",))
        return firing

    # DoFns.

    def _add_par_do(self, step: Step) -> None:
        flow = self._input_of(step)
        lateness = self._portable.strategy(step.input).allowed_lateness
        flow = flow.then(flow.stream.with_firing(*Firing(lateness=lateness)))
        sides = []
        for tag, collection in step.sides.items():
            side = self._side_input(collection, step)
            flow = flow.then(flow.stream.with_side_input(side.stream)).joining([side])
            is_constant = side.is_batch and self._portable.is_global(collection)
            sides.append(
                SideInput(step.par_do.side_inputs[tag], self._portable.coder(collection), is_constant)
            )

        fusion = self._plan.headed_by(step)
        if not step.is_stateful:
            self._add_stage(fusion, flow, elements.whole_decoder(self._portable.coder(step.input)), sides)
            return
        if self._plan.windows_of(step.input, step)[0] == "sessions" and not flow.is_grouped:
            raise UnsupportedError(
                step.name,
                "state or timers in sessions that have yet to merge",
                "put it before the WindowInto",
            )
        stage = StatefulStage(self._portable, fusion, sides, flow.is_batch)
        self.workers.append(stage)
        bundling = self._bundling(flow, sides)
        stream = flow.stream.process_with_state(step.name, stage, bundling, flow.is_batch)
        self._give_out(fusion, flow.then(stream))
        for output in step.outputs.values():
            self._add_readers(output)

    def _side_input(self, collection: str, step: Step) -> Flow:
        windows = self._plan.windows_of(collection, step)
        if windows[0] == "custom":
            raise UnsupportedError(step.name, f"a side input in the windows {windows[1]}", "window it again")
        flow = self._flows[collection, self._plan.whole(collection)]
        firing = Firing() if flow.is_batch else self._firing_of(flow, collection, step)
        # Each pane replaces the view, so neither an empty one nor late data may take the place of the rest.
        firing = firing._replace(empty_on_time=engine.EmptyPane.skip)
        if firing.trigger == DEFAULT_TRIGGER:
            firing = firing._replace(mode=engine.Mode.accumulating)
        return flow.then(flow.stream.with_firing(*firing))

    def _add_readers(self, collection: str) -> None:
        if fusion := self._plan.reading(collection):
            flow = self._flows[collection, self._plan.whole(collection)]
            self._add_stage(fusion, flow, elements.whole_decoder(self._portable.coder(collection)))

    def _add_stage(
        self, fusion: Fusion, flow: Flow, decode: Decoder, sides: Sequence[SideInput] = ()
    ) -> None:
        for step in fusion.steps:
            if step.is_unbounded:
                raise UnsupportedError(
                    step.name,
                    "an unbounded splittable DoFn here",
                    "put nothing but DoFns without side inputs between it and a Create or an Impulse",
                )
        stage = Stage(self._portable, fusion, decode, sides)
        self.workers.append(stage)
        stream = flow.stream.process(fusion.name, stage, self._bundling(flow, sides), flow.is_batch)
        self._give_out(fusion, flow.then(stream))

    def _bundling(self, flow: Flow, sides: Sequence[SideInput]) -> engine.Bundling:
        # A checkpoint would store the side inputs of an open bundle once for each element.
        spans_steps = flow.is_batch and not (sides and self._settings.has_state)
        return engine.Bundling(self._settings.bundle_size, spans_steps)

    def _give_out(self, fusion: Fusion, outputs: Flow) -> None:
        if not fusion.outlets:
            outputs.stream.drain(f"{fusion.name}/End")
        for index, outlet in enumerate(fusion.outlets):
            is_alone = len(fusion.outlets) == 1
            self._flows[outlet] = outputs if is_alone else outputs.then(outputs.stream.outlet(index))

    def _input_of(self, step: Step) -> Flow:
        return self._flows[step.input, self._plan.form_for(step)]


def events_of(script: Any) -> list[tuple[str, Any]]:
    events: list[tuple[str, Any]] = []
    clock = 0
    for event in script.events:
        if event.HasField("watermark_event"):
            events.append(("watermark", event.watermark_event.new_watermark))
        elif event.HasField("processing_time_event"):
            clock += event.processing_time_event.advance_duration
            events.append(("clock", clock))
        else:
            added = event.element_event.elements
            events.append(("elements", [(each.encoded_element, each.timestamp) for each in added]))
    return events
