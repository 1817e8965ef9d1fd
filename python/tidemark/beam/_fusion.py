"""Decides which DoFns run together, and in what forms their elements go to the engine.

A DoFn is fused to whatever makes its input, unless the engine must do something for it first. Steps that
never look into an element, `WindowInto` and `Flatten`, ask their inputs for the forms that they are asked
for. So a pair that is stamped, windowed and grouped is encoded once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .._native import beam as engine
from ._combining import Combiner
from ._elements import Form, Shape
from ._portable import Kind, Portable, Step
from ._stage import Fusion
from ._windowing import DEFAULT_TRIGGER, Term, firing_of, windows_of


class Plan:
    def __init__(self, portable: Portable) -> None:
        self._portable = portable
        self._fused: dict[str, list[Step]] = defaultdict(list)
        self._forms: dict[str, list[Form]] = defaultdict(list)
        self.combiners = {
            step: Combiner(portable, step) for step in portable.steps if step.kind is Kind.COMBINE_PER_KEY
        }
        for step in reversed(portable.steps):
            self._add(step)

    def is_fused(self, step: Step) -> bool:
        if step.kind is Kind.PAR_DO:
            return not step.sides and not step.is_stateful
        return step.kind is Kind.IDENTITY

    def passes_forms_on(self, step: Step) -> bool:
        if step.kind is Kind.WINDOW_INTO:
            return bool(self.windows_of(step.output, step)[0] != "custom")
        return step.kind is Kind.FLATTEN

    def windows_of(self, collection: str, step: Step) -> Term:
        return windows_of(self._portable.windowing(collection).windowfn, step.name)

    def whole(self, collection: str) -> Form:
        return Form(Shape.WHOLE, self._portable.coder_id(collection))

    def form_for(self, step: Step) -> Form:
        """That of its main input."""
        if step.kind is Kind.KAFKA_WRITE:
            return Form(Shape.MESSAGE)
        if step.kind is Kind.COMBINE_PER_KEY:
            return Form(self.combiners[step].shape, self._portable.coder_id(step.input), self._lifted(step))
        if step.kind is Kind.GROUP_BY_KEY or step.is_stateful:
            return Form(Shape.PAIR, self._portable.coder_id(step.input))
        return self.whole(step.input)

    def form_before(self, step: Step, form: Form) -> Form:
        """Of a step that passes forms on. To assign windows, it needs each element's own time."""
        return form._replace(lifted=None) if step.kind is Kind.WINDOW_INTO else form

    def forms_of(self, collection: str) -> Sequence[Form]:
        return self._forms[collection]

    def after(self, step: Step) -> Fusion:
        """What takes the output of a step that the engine runs, and gives it any other form."""
        return self._fusion(f"{step.name}/Output", step.output, self._fused[step.output], [step.output])

    def reading(self, collection: str) -> Fusion | None:
        """The DoFns that read what the engine already has in all its forms."""
        steps = self._fused[collection]
        return self._fusion(steps[0].name, collection, steps, []) if steps else None

    def headed_by(self, step: Step) -> Fusion:
        if step.is_stateful:
            return Fusion(step.name, step.input, {step.input: [step]}, self._outlets(step.outputs.values()))
        return self._fusion(step.name, step.input, [step], [])

    def _lifted(self, step: Step) -> engine.Arithmetic | None:
        """Only where there is one pane, to which neither the number of elements nor their times matter."""
        arithmetic = self.combiners[step].arithmetic
        firing = firing_of(self._portable.strategy(step.input), step.name)
        has_one_pane = self._portable.is_global(step.input) and firing.trigger == DEFAULT_TRIGGER
        is_liftable = has_one_pane and firing.timestamp is engine.PaneTime.end
        return arithmetic if is_liftable and arithmetic is not engine.Arithmetic.mean else None

    def _fusion(self, name: str, root: str, first: Sequence[Step], given_out: list[str]) -> Fusion:
        readers = {root: first}
        steps = list(first)
        while steps:
            for output in steps.pop(0).outputs.values():
                readers[output] = self._fused[output]
                steps += self._fused[output]
                given_out.append(output)
        return Fusion(name, root, readers, self._outlets(given_out))

    def _outlets(self, collections: Iterable[str]) -> list[tuple[str, Form]]:
        return [(collection, form) for collection in collections for form in self._forms[collection]]

    def _add(self, step: Step) -> None:
        """All that read the step's outputs have been added."""
        if self.is_fused(step):
            self._fused[step.input].insert(0, step)
            return
        if self.passes_forms_on(step) or step.is_stateful:
            for output in step.outputs.values():
                if self._fused[output]:
                    self._ask(output, self.whole(output))
        for side in step.sides.values():
            self._ask(side, self.whole(side))
        for collection in step.inputs:
            for form in self._forms[step.output] if self.passes_forms_on(step) else [self.form_for(step)]:
                self._ask(collection, self.form_before(step, form))

    def _ask(self, collection: str, form: Form) -> None:
        if form not in self._forms[collection]:
            self._forms[collection].append(form)
